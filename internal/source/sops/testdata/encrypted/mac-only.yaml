open: visible-value
# sops:enc
closed: ENC[AES256_GCM,data:e3lhBJ7AtKLj0GQO,iv:wabUnfUkvvSFPIOx5hMGVZN0eJSViJ/2sKAJOeEIlso=,tag:/Zg9lZ8m+ZNgcnZkpZT/ZA==,type:str]
list:
    - visible-item
    # sops:enc
    - hidden-item
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBZT214NXRhTGYrUTdseUh3
            blJpRkVHeUVvVm1rSW1YdEVMNUpIbjMwUEFjCjVoRlVMWDRpQmpuNFhTeFB6S0JS
            WmFHNVlPVklVeEcxT1dqbUxJYU1jVlEKLS0tIC9Temd5VTNZMCtDV21Kd1VwWHNo
            Zmt0UnNhRnpXbzRwSTV5U1U4T3grMXMKf7JQtpDIIl6mCN4iy0CkshqIJBow34Ad
            5xgHMELJv2EEgAbKHAf4USQMWQluVkp1y7B38o3fDD4GmrKJEezycQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: closed
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:0ZMr5Vh4OwqXit8yVHqesHMZzLujEnetBELBIz7uxmQ7on//NERbd7M3a7RFFa6LyfoEb+Atwi840A+3pXPM+My01ndELtKg0pbYq3LTOL3sl66/XYw1Eiz+HZSyIICqZYf2alFPpqNaxxLY3zBYjyWGUf1CQP4IeU0WRGwPBOM=,iv:3lzHM3W7shps/zEa13aitKtch+vJSdA3SIwlhftFuQ4=,tag:j7M2Wny6ND8OB20YUZzRJA==,type:str]
    mac_only_encrypted: true
    version: 3.13.3
