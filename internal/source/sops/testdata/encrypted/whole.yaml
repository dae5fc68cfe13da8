apiVersion: ENC[AES256_GCM,data:848GAnpE4A==,iv:cJB5mXB6ymtqPuPWbjNFWHICAOUVaAiVYrTgEJkDpbE=,tag:T/cOND9D00NtIOLynW7cOw==,type:str]
kind: ENC[AES256_GCM,data:190Z+T0AbCz0IA==,iv:Q5G2oGus4Gj30cYdVdSlPxZf4t/tMIargi0PVJYve4E=,tag:6Pq4FDBOjagbLqFYWi7oqQ==,type:str]
metadata:
    name: ENC[AES256_GCM,data:ZfwSyX4Uv8rKQQ==,iv:OU/vmmD7AyKuSNiG9TjoSpajXaqczLYwYk/1Qw5HkHk=,tag:b/liuhS5qYl0ClUhzUODPQ==,type:str]
spec:
    replicas: ENC[AES256_GCM,data:CQ==,iv:PaSxG1cdCvStT4NdI1lFmNMeJpxy/4DH5i/jUC6PLHY=,tag:SvzhiHJpbWn3qgkbFB5YCw==,type:int]
    selector:
        matchLabels:
            app: ENC[AES256_GCM,data:7+vcmipFtp1jYQ==,iv:RpCmhIR6kd3eyWPoR7OzoG9g6OJ5dxucdMYegBD2Ee0=,tag:TVBJ/DsJzZBTV3+MZ1nZ/Q==,type:str]
    template:
        metadata:
            labels:
                app: ENC[AES256_GCM,data:brZMeDTWkunLoA==,iv:9UtIfoGZoNH8l8GDW7eC22jX+GnWneZb81bqWGVeBvE=,tag:DQWGjptV0xz1LrzuzW5lWA==,type:str]
        spec:
            containers:
                - name: ENC[AES256_GCM,data:17BaPQ52,iv:CrzUMWRkGQ3oMBBA+5VHOCIt96hF6BdX16kqhvoRWVI=,tag:E5jddD1pDMaWPRsqphyGaQ==,type:str]
                  image: ENC[AES256_GCM,data:aSlm3cr31DZcznOsD0y9fHODyZdhr2XFcJD/eHSlRw==,iv:Medq8y//Ffn7F7f2pmZdONpJ6RRAmBx+DEi0dR5dazY=,tag:3NhpBMYecuIH/c6sUMu6UQ==,type:str]
                  env:
                    - name: ENC[AES256_GCM,data:9zfmJUmtjsA=,iv:3Q/ZocZHtcWBzJGsfrM4JKH2qSEIkfCPkflQt9wtvlg=,tag:OUFqHyQ507A8hq42M0VeZw==,type:str]
                      value: ENC[AES256_GCM,data:z/Pp3PoAXWX5yg0WLhEmx4s=,iv:VmiuSIhTqre4luwZBw5HcJZwBLTUYTd0aPs85bl7U+A=,tag:i5gSSErYoFVy9SDd5RWpDA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBhKy9IVFNBN0tIMkZLWXRQ
            L2NHb0J5cVU5ZlN5a0hQUW9YUHR4bzZWYWlnCnFNb2tpU2tteVdzVjd0VXNYek4w
            UC9IZE10NTVNaUU3MFl0UGJ2QXR2a2MKLS0tICtsNUVJSnFBeHorcmlXckZ6TGxp
            dXQzTjR1bFdSc0dWOVlrVWtuZjlCZmsKHObtgElMif3IjdDap8b8NU4pRXLV2CJN
            YZMJEgNqefSI3v/CrDmKO/kEUiIJ0ukPzDvHbnkAXC3rUyKzQkiY9Q==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:GSO0ksYbJvvBFlz8Y4h+UEVyYqBLhHRgQuV46QotzBYH8TdyXjeaJMsd/k3OtzBtslBG6LND3hb5YwIX7EnQfaIMWze1WglS92gsGvfSd4b5UjW1hVby4KgVORFu9quQwsVvbGIbhHXO/UuUfpZ8JUnv6Szsgb7X20kjvMQNutE=,iv:zzJ154euMb7eJ4E9Mox61Li7DVhpDgK+2RskPYXPpHA=,tag:mbvITWq/UcGy2TjH91buug==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
