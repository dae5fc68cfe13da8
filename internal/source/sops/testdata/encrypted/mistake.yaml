apiVersion: ENC[AES256_GCM,data:byY=,iv:zr74MHXb4t/FgdnpCLQzVdV4ZtAsHtyZ5dhHfMlbMlI=,tag:c5BlYfwLJ8F2Wuo2lCRlbQ==,type:str]
kind: ENC[AES256_GCM,data:l2sr47cMew==,iv:02TEa4TOjy7meNruQ0uZ008wJMsgZdCiAp8UVI2I+ug=,tag:FRa6fR6bQnV7KWHKihlWsQ==,type:str]
metadata:
    name: ENC[AES256_GCM,data:/thd,iv:aAU8vYUJCjbd7dgE7YNhgQ0U9bNkiUD5eJK+h1V/sSU=,tag:fuE4+TW2CMkCzlQqEL5dxQ==,type:str]
    annotations:
        text: ENC[AES256_GCM,data:z5Q0r30a0cI=,iv:6nlyhSvDqh0sR2dDEKYjUtKBcUO3oLaMLqrqyTfPP5g=,tag:X0F/kJeeqsnpot5abW9Kug==,type:str]
        pin: ENC[AES256_GCM,data:9/UCjDhsC+o=,iv:XUgFK9JD2SSBM5J/ljI68sHEJCVZnJF6/y75C2yrMIk=,tag:Fco93ARKNW8PH+q5UZsetw==,type:int]
spec:
    ports:
        - port: ENC[AES256_GCM,data:kTpgccGQ8NIsdxN0AthVIpE=,iv:sjUPaPhkb52k2/u2S45Y7z9L3Mop8qiHw7fAPwtzmOc=,tag:3GcWq/3WkFm4NUXuVFuHUw==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBDQWZhS1N3YWNPNEg3UG1m
            a3YvS0g1U2ttcTBrdmxHZVdpeGw5WDVvTUhRClZqU3llS214eERqM21CN1Fhb3p6
            dmRTVGJqZk54UkNNMWs1b3FoUHdvUlUKLS0tIE5BSW02K2RuUkF1c1ZmRXpHVGR4
            SnpqK2ZKUDNnU0Z5KzNTeTJaTmpIQ1UKLVh+jS+zjTLlPcPNqZVoQo2JPNOKkdnS
            W8HUmLFfm76CsP8/NmcCmzwMwjf2R6pdx4MEaW/pQVaUzZof3ZFs2Q==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:39Z"
    mac: ENC[AES256_GCM,data:biMHVQg2JMm5dQmLW9n2qEq3CRqXNXDG3Ro3RJzqDP6APy8DDBKWUmpXbLr6ny7rnODb8uF+cRWMNOsQRhKvnt2QXYS6IlqvF+PJB/SPYoKTdrIGU8/VvrtZIJ7XCmgGjQQ0ZKoR5jqKluv2wX6+hLkIoXew9PJ03mpQ0KhrktM=,iv:A6/umiz7okCh9ekfEpiCixU4MRtDpWi5/H1Au/8R8gU=,tag:EmP136nsLus/KspnM7Sjeg==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
