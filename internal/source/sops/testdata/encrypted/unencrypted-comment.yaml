open: ENC[AES256_GCM,data:8FHntIwpfxnVd4mR2Q==,iv:RP6f2neBmCAMipgF/xa3K4EG1gAvPUiKV1IMHTaR2aI=,tag:5Lm01nk2O0n4Wi8mgHzQTw==,type:str]
# sops:enc
closed: hidden-value
list:
    - ENC[AES256_GCM,data:CmduEfFGfxKiyR/Q,iv:GZ3xfSvkh/eNimbhcsF6WKw0V5YC3O4guPDl5sGTXcQ=,tag:jQjGWIWHO3HvEEByytNAZA==,type:str]
    # sops:enc
    - hidden-item
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBuSjNKVXFWK2JUb2dhMW54
            dkJvZHJDQ3ZXaTRsSVo2Z20yYVdldVd6YXo4CnNDYldvSWJOWUhpaDlMc09ZWitS
            RjhVcWRCSzVNTDhhdGR0ZUFFdUJEc1EKLS0tIEJTYjlpQmttOHJmbGtqaGRCekJD
            NG9NRHJhdUpyd2xZRVE2TkFVUWFPSmMKbxwf9u4z5NGgInH/j1sclyeU20OvAUwa
            R4QM6CIiU4lgMb0wMMbXTLiD/YpOhsEuQMlLPG3kf2CoJVH3vKGP/w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:8yTGZMQa4YlW8n2YnQh74jcO1aAQqnzyDINkBP5ZjTGV3mOk8Mzt9C/AvSGDFUd+gUAzI4VYwxAS74dbNPJhaPX8wAhzj4vjyX2xIwtTAy6SMUDYsjo1K9A9h4Fhaa37b/1+B/6pk/6ECE4kSHxknkNjRd7ZOWKlyEsQdR5HMes=,iv:hG6d/1MLviuKAD+fJ6RhaMx/gDwiAcWFRp2frBJGvdU=,tag:Mt9/UijEr1dFYgsQbZVDnA==,type:str]
    unencrypted_comment_regex: sops:enc
    version: 3.13.3
