open: visible-value
# sops:enc
closed: ENC[AES256_GCM,data:ECsq4BxYvFiFpSo0,iv:3e0+K6ELnh87lVbcMAuxNjiYuj8A2LvPvTBx0ua2iuY=,tag:JBO1r4tmb0KQdk5OdSijBQ==,type:str]
list:
    - visible-item
    # sops:enc
    - ENC[AES256_GCM,data:tTYyZyifEASjxTQ=,iv:1IxTyeBGizCxj7qH+InZAUPoBymzBBFJZbflS/9+Ous=,tag:Mk7j2g/2Yp11cYY0MbhW/A==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBNc3puMHF6aUxNVVNCUWM4
            aGpVS01RcE9vN2pBUmNQclNtc25jaGZTL2xZCmI5dWNxMTZoa3F3NmpGVjVRNXpj
            OU8wR0xsanFkWE9ESkJhcjFZaURJUjAKLS0tIG44OXp5Y3ZMN3kzSFNKNzFJTzV0
            WDNyK2xiOHRSdXZpUW5Cdkp5MU9jbUUK4/+vFxvLzDar/0aExDIEmkfvaz0Pm21b
            YU0vuUxyyFbcIHMdzEPkuylFpkfZyyD1QyaV8BMm5DWV7oPmzTsQWw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_comment_regex: sops:enc
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:UcZysB1bH01SwfoR1qV1W6nU3Fbl+ynI52Eadc2IMy4VPLkJsJIBcA8afNfsl451mj9Sr327vzZQKejU/Pu4BmCZAmxrVSFrahi4Om045ZYyaUdqCZmvZEeNr5kymMckQf3aLmL87sVvZXKdZhuFyQERK81GotYDCmUYvHV5cT4=,iv:xNsWa+8fbYaFNDR6L1n5sxtGPLR4JtLiNN7m5QC5STo=,tag:2GMJkvd3FE3pHW8IDIByig==,type:str]
    version: 3.13.3
