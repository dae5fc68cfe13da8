greeting: ENC[AES256_GCM,data:ZEQJZjQ51tO+gFtd5l2kbw==,iv:1G4wBcYdwSTaLansb0aYu8OBU0hjjhctI3w6b0kU1xI=,tag:hv4Zo5NWVEt4geAeBVrctA==,type:str]
serial: ENC[AES256_GCM,data:B6zuywuRA0k=,iv:uKQ4gAtS0fyPdf27GZ51JvT/5Mn0P02Ixuf0HqOykPE=,tag:GajaZ4xa/Wn7PYrPEcEbtQ==,type:int]
replicas: ENC[AES256_GCM,data:xg==,iv:fOfA4MxDDMqrzRK9SHBEa7KrmDnusGfGs/OH43ABIbg=,tag:K5ZPrJ4zi6CZDkeEM8LxEA==,type:int]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB1bDNJeTlzTUFYWWxPTnFk
            bHNmc0YvdUpWSmJXUmpmRm5oVnRld0xZempVCkt0RTFON2NDdktUYnFEdzdwUDVy
            ZVhZRzZWVWhSVkV1aVEyVXQ0Y3dRNVkKLS0tIGdFUVhiODdOSGhSdUcvZ3h2eExQ
            Rmo4YUVlWVgrOEFyN3oyWWE2M2xMTk0KFpKa928tpR+5DMN6A/dFNa4TSNY+eRj3
            d9ClZg2aEJ666rXMYWnChlVpE/6M7hiy5A+dX1eqpdLh7/ExzOmTqQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:sc13jGLPoqsPNAN/4Mi+Yc4NsG8swfZ/FBApDuyQkey+esU6r4TV8A65qRW4ObzRtQHW/S2liRNr4Rhas4by9iXUvj+dyIbuWN2+XEMKHk95aQHF33oSM75NCx4bADomuyT/a149iFrFm5xPwBTRnZP78/zEkwHFwLO1WzZzpFY=,iv:TzS4eqlJFZ49k9wZXwyM8+KAw0OaolkW04B6rfeM3o8=,tag:sRcZaCrgkcWFlsEP3pbzBA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
