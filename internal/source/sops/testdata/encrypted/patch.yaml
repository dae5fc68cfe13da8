apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
data:
    patched: ENC[AES256_GCM,data:zWSGvGxd+dflEowrz11Uqg==,iv:vOEuiVG32n4RxvTe2Z+9a5gDanEGhiIGnQ/mYqIwFd8=,tag:orzmMxpy3JIpjEo5T7MUQA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSA5a2VHeGd3amhvZ20valRO
            ZFFra1pqY2dRSURxN1krc25SS2tHbGhOUHh3ClBEZ3ZGWWU5Q0Y4YjVaQjZ1U1ha
            clBKZTZOU2tBM21peU9WRE02cTN3TVEKLS0tIHdxUGEyQ2R5cXErbitLa00ycU9r
            R3NWVGNVSWlINElxUmRJTGpMemM5ZW8KgxlbkD9aK5oEwB8yzv0B6ZPMl2uAu1xH
            AzZgCIsX3M3t7BnLQniexL+3SWoukwI0v4HF0B92DdqFv5T5ud3MwA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:BwHD/av2sdGXjJSaOknisTZoQGp9LBXY99goEF+M533PWLQyEUmefuRE71EXu1bxSOjC+/LdRyR3Zp2EShXSgzbw4aqdLrxSQVnH3oFS4u+V8lvbOpLr5Ye5ZWi8R31RkkJwhPGfT5eNhUgbIl7o7X6LeU+3GEhOeIF44EQxgpM=,iv:nYHaToCdUyCGXyUcMQkBbPVOK2MCVPPTo3NdYgGDWBo=,tag:hsI4gtZVGnjIQ2qshc5lLw==,type:str]
    version: 3.13.3
