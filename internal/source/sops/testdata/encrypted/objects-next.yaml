apiVersion: v1
kind: ConfigMap
metadata:
    name: settings
data:
    banner: ENC[AES256_GCM,data:AYSRfJedeYWqnD00DuO3xzYsKCLf6nRWsXvZr5mCuKLptUF+,iv:dK36+Kb7l6ns51hCYvHw/HFBtzBOC4mCQLQytSHuqeY=,tag:jdHAZg9gaGb3g9vPRk0i4Q==,type:str]
    colour: ENC[AES256_GCM,data:i/jAAiOLFEVAI3//lFgR,iv:GSGL3dmmdQ84LFHv1OQQkT22Pham//3thCL6OBjdj8E=,tag:iBPREJXaSjCD7tAux00k8w==,type:str]
    debug: ENC[AES256_GCM,data:/b7Hbw==,iv:kIajbo6APRQyaavD/fW+JfssDzovfhxxao0Q3cRa1AU=,tag:l6n3p5j1OhFrFmiv9qre9Q==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBkb3ByRmRrMklSb2E1bldq
            RWFBM1RPRGkyYzRtcHdHUUR6Qk00dFR1R3prCkhZS2oxYjNIdDBkT1VySjdzODJ5
            UFZodTZZeUZOdVUvT0s3YTRGSWRLSEkKLS0tIE9OeDJGaTdrUWZNSVFZcWdHZmRW
            Tnhad1hWOEhJQStKZ2lCcTZYZlMvNncK6QTQZS2R9VnIo6eoToW9dpONasBKQCme
            4xekz4DyYRyIwcaVYtUb+4nHwVhv9neT8LqrvGAO4Hvijnh2EPD+mg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:6KX+g46B+LbQdMdjt0sDotpYZFjEwZcWdOY+5LNk5Yup6wLqzdhAt7aHGiFSd3qjZeQ9RcPpSVqA+XBqlZp7b+ickLbd1EIefsoNU6SLy52GKN9dER6A3/AX3/WwmVCWxQ3uLLCo8W/7d5CMaSCwV24BTSqkJMaquCsZJc2dw3I=,iv:t4b4JFjpD2+fxEnA46K+0AiEqu3qJUqQpu9UdhaklBE=,tag:QsectY2xDlFe1AeF61Tqlg==,type:str]
    version: 3.13.3
---
apiVersion: v1
kind: Secret
metadata:
    name: login
stringData:
    word: ENC[AES256_GCM,data:cMuHywzrzIkltlJhDK7XuQ==,iv:Nwzk9KfyNl/kffGboPc3sy4YwgGtUmG8HdIV7FWF7KA=,tag:kbmtPpdbOLNfW3O9IzCSsg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBkb3ByRmRrMklSb2E1bldq
            RWFBM1RPRGkyYzRtcHdHUUR6Qk00dFR1R3prCkhZS2oxYjNIdDBkT1VySjdzODJ5
            UFZodTZZeUZOdVUvT0s3YTRGSWRLSEkKLS0tIE9OeDJGaTdrUWZNSVFZcWdHZmRW
            Tnhad1hWOEhJQStKZ2lCcTZYZlMvNncK6QTQZS2R9VnIo6eoToW9dpONasBKQCme
            4xekz4DyYRyIwcaVYtUb+4nHwVhv9neT8LqrvGAO4Hvijnh2EPD+mg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:6KX+g46B+LbQdMdjt0sDotpYZFjEwZcWdOY+5LNk5Yup6wLqzdhAt7aHGiFSd3qjZeQ9RcPpSVqA+XBqlZp7b+ickLbd1EIefsoNU6SLy52GKN9dER6A3/AX3/WwmVCWxQ3uLLCo8W/7d5CMaSCwV24BTSqkJMaquCsZJc2dw3I=,iv:t4b4JFjpD2+fxEnA46K+0AiEqu3qJUqQpu9UdhaklBE=,tag:QsectY2xDlFe1AeF61Tqlg==,type:str]
    version: 3.13.3
