apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
data:
    banner: ENC[AES256_GCM,data:FCtoBMZenKa5joV2mHuFF3htYM3k+1+L5fwzHDewjbdjp/0K,iv:BTq3K5qf202dZB4CRTwAsY0xExbyDSMugv+NHgQQbtQ=,tag:nBNoHqx1GtV6fjg7aOu1Ag==,type:str]
    colour: ENC[AES256_GCM,data:qWQIksUorD5flDzVQD4jfA==,iv:SFgNFDA+9je8ZkGnGeedIrZuVL/x6DUtODcIyrFahdk=,tag:K6e2f+lgctHHj0qNyGFLtw==,type:str]
    debug: ENC[AES256_GCM,data:YP0lyg==,iv:1luKZ7uG8vsEbx3YZ4wAO52b+j0KyJ1hWyD56KNOH4E=,tag:8XRQeakROxgeh2X40SsWXw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBxY1Nia0Fmd0tFUEVlQUw1
            cjE0TWRaRnlmQ0FaUFYxQnF3ckR5dUhFQ1hnCnFSTUJiaXVjUWhiTEdNVEVhRG5l
            NVppTWlRUEMvL1FHbkRQcWJ2bVRlRHcKLS0tIDRRUnYyM1RtdFRtOHY5V0dWNnVv
            eTExaENmSWxLVENIVTlJbFZzTXhOT1kKwcy/LRB8rCTOMeAZT0lz9+3Ou4XfE6HB
            1jSM1FkioPqdolM4abHjfmwNxIROEmqSsolKXLf07wGspx0OZiWIFQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:RZYPojFkSfVpt7jlLyU0/BT+U0YCLuSkIf4YtWRR7lXeb6I5LkSHzP+s+bMIVXRSeuKnItqYeOL2ajWj2KdnbwE2AC2tXkgANn7/yo7Jv5P+1IVBjW+LN3TuHaQWDWaTXkfjb5NAvqFJ3IpdHLSe3p5QUame+iBetnSz0+X7biM=,iv:rVZF14uKuvdgfZRGoLdk8iw1uBM9bNjoVe9nFPptrFE=,tag:Zw664Et3pECZdwUEWpgH2A==,type:str]
    version: 3.13.3
---
apiVersion: v1
kind: Secret
metadata:
    name: login
stringData:
    word: ENC[AES256_GCM,data:pdTRJdcYguukW96F92Lldw==,iv:U+tHTWqZO2ZYu2qQhg3147mmUepT6UesOXzbv6R8pYY=,tag:BWl98XS3mrkeqi1gP7x0gQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBxY1Nia0Fmd0tFUEVlQUw1
            cjE0TWRaRnlmQ0FaUFYxQnF3ckR5dUhFQ1hnCnFSTUJiaXVjUWhiTEdNVEVhRG5l
            NVppTWlRUEMvL1FHbkRQcWJ2bVRlRHcKLS0tIDRRUnYyM1RtdFRtOHY5V0dWNnVv
            eTExaENmSWxLVENIVTlJbFZzTXhOT1kKwcy/LRB8rCTOMeAZT0lz9+3Ou4XfE6HB
            1jSM1FkioPqdolM4abHjfmwNxIROEmqSsolKXLf07wGspx0OZiWIFQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:RZYPojFkSfVpt7jlLyU0/BT+U0YCLuSkIf4YtWRR7lXeb6I5LkSHzP+s+bMIVXRSeuKnItqYeOL2ajWj2KdnbwE2AC2tXkgANn7/yo7Jv5P+1IVBjW+LN3TuHaQWDWaTXkfjb5NAvqFJ3IpdHLSe3p5QUame+iBetnSz0+X7biM=,iv:rVZF14uKuvdgfZRGoLdk8iw1uBM9bNjoVe9nFPptrFE=,tag:Zw664Et3pECZdwUEWpgH2A==,type:str]
    version: 3.13.3
