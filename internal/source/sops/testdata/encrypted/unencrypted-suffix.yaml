open: visible-value
#ENC[AES256_GCM,data:L5/YBqVyOVYO,iv:IJs0dhELiD/5aszVmS3nrh9Usv1V7LtGfzvgmTKDxSM=,tag:1pzR9ZLT0HjS0fE/VWfIuQ==,type:comment]
closed: ENC[AES256_GCM,data:dXY6rR1voPEcQbD4,iv:WZSnoIgS52BgQkAQCppKjnR2cT5t7muy0NesQ0URa/g=,tag:WVXIolgSVOSl7r5EYiY/Tg==,type:str]
list:
    - ENC[AES256_GCM,data:DA7P09RSd+X5T5m6,iv:AwqZpm3KZVWXDTaQK2h7LGxFyHNS8jtuKfcVGWVem/I=,tag:BaT7a/3dKlpajFMC9rEoKw==,type:str]
    - ENC[AES256_GCM,data:bg4T6zc2jWte,iv:leJxCOnYppJsWIwu5JA6bHfMaeyMRYnrq2BV9IweiDg=,tag:o9qji/gkk5qLaRaesVLq8A==,type:comment]
    - ENC[AES256_GCM,data:fqvvibpU74N6qUU=,iv:ZLSlzSQtJasy8Dxf21ScXb8rXRphQ+bZqcx3fugnDeU=,tag:P2Vm1w0oJbnxE59SU5WWmQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAzNE05dW9hL01EcEFwOFVG
            dkxrand2cCtoV1FRQW50ZnAzQXJzdGJBaGo0CjFSYmFTVjZZSjZPcDEzQmZWaEVE
            VUhpSUlpYSs3VEUrTDVQeDFaWTl6dGcKLS0tIFJ3VldMamxTQ0pMamNzaHVmZjJY
            NFhHUFJlY1JQeEpVTVZLRzZ3bjFnQzgKcq+U5iRUoWrZ5U2FgDuFbatmWT83sL2x
            BEk2fzdYS8ACmqFk4CN5sQlC+j2wo7MNguZdcEoZbXyqA1c78KygoA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:8dPkNVQB5pfwdLQU9E7YvpVCYhRHR63szXigUaCi6xcRV9q7K5NewvS6yaXvZwA+pTEvl58IwPACUj3tB8HiwP0GzuriWkBvpFn3HTiGIAQho2XrwNm9tul+07lE/fuqNhnbbGDnQs21ipQN61Cw938C6DymkVVJd56X/iSSbNw=,iv:ucoLzDbIoUhK9/B0AGG6nNtCE1t47p0aXWPNUP6UgUM=,tag:OKLWDvblzzpm+NICnHr1yw==,type:str]
    unencrypted_suffix: pen
    version: 3.13.3
