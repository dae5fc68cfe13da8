resources:
    - a.yaml
secretGenerator:
    - name: db
      literals:
        - ENC[AES256_GCM,data:MAQKJEOrBljEvXi1QjaFMO7424RK,iv:1W1zNF6lmmkwnYY22+wCl0R3ih9cnPyMoTzyKW716kA=,tag:3uLQt1pVrNcJtBeIG5OI/w==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBwcUhnVkV6KzlEaHBrS1NY
            T3JQTHEwM2k0d0lmK3dFam1LeDlBQUt2S1hFCkYzdVJIUnAzdVdoaTRDbm0zcXRG
            NTlsL3M2MEFzMWlRUEpXOXRwRno3RzQKLS0tIGVYeXNqNm9SUEpaNlcxdGlrM0V3
            S3pCQy8wV3BpL3F6QUl5dnN3aXR6d3cKGHhspEf/kZgBGkTsr1toF2uYXHnrW948
            gPrVVTqbxnwp6r4BqmEe0pmx3QDMIs5djVNazUNHqwrcnGOqmJCh2w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: ^literals$
    lastmodified: "2026-12-31T12:20:25Z"
    mac: ENC[AES256_GCM,data:/rt74VFmwyRzdBPbxPCsJPFr+GcIRpiVihsWLfxNEx+cxNBsqKu1DXqO5yKYoTmXhPo6Xkp1oQDONQnR2212lAGJcfiNfQYKav74lamyvfw3U+3y2cAKuMQfJOmWovjBs+tC6Puhuu514ua7qLpDGpH/pqojVCUsRGDzm86C7Lw=,iv:PLw1u9uadvpprtf0/EBPRCqmoYcMyH5/8VWcflqOoFk=,tag:qy6JicDjj3cjl6lTGGZfOA==,type:str]
    version: 3.13.3
