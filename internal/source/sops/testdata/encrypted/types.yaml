#ENC[AES256_GCM,data:Q0hn1SgUs0xZSw8uLxWOXQp/Tj/cLw==,iv:1OlsK9g3OvRM2iNWDdU5FxG9qdS11TZwnW9M7UHRYyc=,tag:J0Wx9LsEhNx0K+BI+2JxYQ==,type:comment]
text: ENC[AES256_GCM,data:skwFqZnZCwgnjKKUGw==,iv:9DCrMeshKSH0ihAUdNCvFJOwyzJNL15mtQRWqNPbVT0=,tag:Nb/LlvhVOdfJr7OuqdZLIg==,type:str]
empty: ""
nothing: null
count: ENC[AES256_GCM,data:Dg==,iv:vDzRDro+AJooMZ1LTY4t3nLROYUcFPovNsLNzHGswIY=,tag:rlROy4tW6PrNp/mmJ3PkjA==,type:int]
large: ENC[AES256_GCM,data:g0gofHY23rQ=,iv:ccUfQO1jRpK5lsV6CdEseXSJJDl4vxfisOP38SHrYpQ=,tag:m6hcUzhc6TEkBKe7UpIc+A==,type:int]
negative: ENC[AES256_GCM,data:iVE=,iv:RVOYEmNMYoFVbkxCOJYY1Q1j6pvtKI1TUE85GdWyHRs=,tag:7te/aNdIN5UK1CM8511iog==,type:int]
octal: ENC[AES256_GCM,data:xztB,iv:nvvyCXBNk5i2xgFQIU74Z1wAmONFIRKrZUAuilxxiro=,tag:vjb5xYYIsxO+YGCe7yDWyQ==,type:int]
ratio: ENC[AES256_GCM,data:IX6VdMs=,iv:PDBbIWydd0QxQQk4lt7Maa1gJwaSvHT6ipsLKzoMloY=,tag:gslYD4WwK8juDoCSquX/wg==,type:float]
switch: ENC[AES256_GCM,data:aLr14Q==,iv:ime4muGe62JQMu6rVAc5Ov69EOANkho9oOdZwO6fJOk=,tag:q7fxvOlUJQbFc52toUqCoQ==,type:bool]
word: ENC[AES256_GCM,data:940=,iv:N1PCLG0LOFVLwffs4C/XsepPi68hJduPSR4Bj0zxiZ0=,tag:X8iulRH4xND9dn11wDaZ5g==,type:str]
digits: ENC[AES256_GCM,data:0PSk,iv:9sdYYb7Wbio9EiVgwfwWkdUQCqDEhxmiV03FfCqwT2I=,tag:FdToPE1nf7j+ieh/mvYSWA==,type:str]
moment: ENC[AES256_GCM,data:/hday5sddNd8ch9nV/mLpIX8F8E=,iv:tC3bCrEDeSeDFUKAyszJ5DXIUuziAjewFP5s7U3k2ck=,tag:nkaBcMyqx8x4wps3U4BPXA==,type:time]
unicode: ENC[AES256_GCM,data:s8nF8zZnAhBOxjmgLlILMWWwBBF7sX9VvEdDIw==,iv:EYyBg7K77qW9tvvDdfml0YToPW5MU/tjcctP+E+VLbY=,tag:R9VswMcgSunrKX0LSPCNEA==,type:str]
block: ENC[AES256_GCM,data:h4HXKZLw2ds8/anUf5HWnywcjzDMJ41hSQ==,iv:oAVUi2NpEqqc0vm/rX7sL+Q0Tn6mW0YoQe6PJx+ZPVA=,tag:kshEi8k6svljWPBfwkHmYQ==,type:str]
list:
    - ENC[AES256_GCM,data:7QDvMynrKfpV2ZxFar7YhtlII7IG,iv:HgO3OmQn04L66D/a2fHIOTuoVwptFJHZ1vdzSUrztAo=,tag:MDEZ3iKuGdmDBg70X/cdaw==,type:comment]
    - ENC[AES256_GCM,data:5HLseiauedoqdKqcGA5lS3j3vcmFa+l3FA==,iv:aiNK+QOaoJdYsaJuknJktaRtUlHHglOx77h09ngG08w=,tag:fn+Y8O5d7Cn6ZRtxZWumXQ==,type:comment]
    - ENC[AES256_GCM,data:58H7jIdusjY=,iv:DBRwEVt6zRWivn3FA0bEpYHJ4nVaKvkpSSbxPpegHx0=,tag:kqvpyQS1PBeQVyv8ggnCQA==,type:str]
    - - ENC[AES256_GCM,data:fQ==,iv:iguaIq4/0C9URoDHSSTYDbz14SrrvdnFMHL16OPKXEA=,tag:6mq/zJrX+sqQYU0rbgf3JA==,type:int]
      - ENC[AES256_GCM,data:0Vy5ZNg=,iv:oFcpgOAEYTmOlUUAkda6claLHsuY07QFiMjo4zu1Zuw=,tag:VKOFJj8kx5ewofYGAuVs8A==,type:bool]
    - inner: ENC[AES256_GCM,data:BoPawdPQ4BnSYQ==,iv:dBxct+sosN2mEqzlYR4MFWglp6OhirMf9S0/K43DcsY=,tag:Tz/l+2mwiarTxW7sRSNruw==,type:str]
    - []
defaults:
    size: ENC[AES256_GCM,data:84OC8jixajoQDw==,iv:ITZxFEof3gxe6QziZUVSYOX6z9Qd+dMOQo17V+V7E+I=,tag:/TGxaovtzB+BemLhGcql/A==,type:str]
merged:
    !!merge <<:
        size: ENC[AES256_GCM,data:PNtLETeyT+Iy0g==,iv:5kGknLTJ9vqO3qNTk4NY/QMAySOxvq4H5/19VG6F0Dg=,tag:ZHzzmrH5sar6taquBvxI3Q==,type:str]
    extra: {}
note_unencrypted: left as it is
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAxRGY0RThSZlhpQWt3N1dK
            elFkL2VVR2R0RTRacTQyYk9Cc1FsbVhvWWpRClVvOUdsTlBoekxnaytmLy8zMmdW
            eWl2YzVrQzRMdGtVakxGVzZaYkNURVkKLS0tIEp1UGxvUlRmTks5Zko4VEtyMnVT
            cjNDc0NNbXR3L08wUnNMakRTMFR4OEEKW6JzzSCSdiQlexqM+nOS8jWi2nADo9Fm
            3fN8k0WPQOGjC1MT5+UOtc0242dDFDhSILaZfkKadN5t9fr/+K0wWw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:FDUgJ6CRUVDMpti3Rm6kWDQ4m7qlbxIyj6jrLad/od+eQ1b6383u+CMHmNznVchf4Jo13PtdO+a2nhKCICKMeD+86cQ/Ll3AYv9R7pGWhdrp+WGGo2kS0cDEuMkpLSkloqwEd6CpU30zFsj+jxtZDoCAA42c9qEdyBmbWwU+cUU=,iv:9/Uz2/x/stmr7b2k0ZaRLQsqmUKvOKYHvA6wShZiCt4=,tag:ps2ftfPEx+ZC7iI0MXjBGQ==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
---
second: ENC[AES256_GCM,data:ldhKxPgOLZCYlyUj+q7bbA==,iv:0cVpDIyrmqeFdM+jxxp0OvDplHNRI69K+0cifWXUsPE=,tag:Tio0qWw5W8UUMo56LF2Guw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAxRGY0RThSZlhpQWt3N1dK
            elFkL2VVR2R0RTRacTQyYk9Cc1FsbVhvWWpRClVvOUdsTlBoekxnaytmLy8zMmdW
            eWl2YzVrQzRMdGtVakxGVzZaYkNURVkKLS0tIEp1UGxvUlRmTks5Zko4VEtyMnVT
            cjNDc0NNbXR3L08wUnNMakRTMFR4OEEKW6JzzSCSdiQlexqM+nOS8jWi2nADo9Fm
            3fN8k0WPQOGjC1MT5+UOtc0242dDFDhSILaZfkKadN5t9fr/+K0wWw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:FDUgJ6CRUVDMpti3Rm6kWDQ4m7qlbxIyj6jrLad/od+eQ1b6383u+CMHmNznVchf4Jo13PtdO+a2nhKCICKMeD+86cQ/Ll3AYv9R7pGWhdrp+WGGo2kS0cDEuMkpLSkloqwEd6CpU30zFsj+jxtZDoCAA42c9qEdyBmbWwU+cUU=,iv:9/Uz2/x/stmr7b2k0ZaRLQsqmUKvOKYHvA6wShZiCt4=,tag:ps2ftfPEx+ZC7iI0MXjBGQ==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
