open: visible-value
# sops:enc
closed: ENC[AES256_GCM,data:VyfhFL1oOcQWIjhZ,iv:BIxP0RISy9StAWDlFBwyHHv1dwAXM4jEsUCFym3/KYM=,tag:ZJDhFcFywpjgkWoOWxORvQ==,type:str]
list:
    - visible-item
    # sops:enc
    - hidden-item
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAzUzRvMkdtY0hPQmd0VDBo
            ZDE2SituWGdVM0haU2tEL251Z0FxL0h1L24wCnJIdFFCWlUxR3lKUVdKS2ExZ0VB
            VUdWTDRjY1hUK0tKdzBvdGVIdnNMQ28KLS0tIFJyc21EVjI3cUpIalJNWWxSSUow
            RHlSU01BNXYrR1p1RU5hOVpCOHNnelUKisd6Mdj98sC90dH9EavtAx2UTWCCBvLh
            P54enPmIxFTh0nvs1rDoOL+oizNsEcd61gPPe9FivoFopxmIW0ydvA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_suffix: sed
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:SuWlq0JHwVUkACD8b93q85OF3FLoS/F3j7iWYtQnoBV4znQnVNFgaXZcjFe45AfAJ5H3l4r3ZK/X3gNzj6IFJ/CrR3ATUDhYgJi/AWFvvbRwKk4o3GIuBGr3i9grRd5BRTyJscm5o0ydKP6JBmiDiIaz3j7yqa6P7oy2josMMQw=,iv:5SQxAJOcBG6iAvu7z68tQsXvCxkGybmQEBmm8rlSzAQ=,tag:d6NhtL1rmvzq18vllh7LGQ==,type:str]
    version: 3.13.3
