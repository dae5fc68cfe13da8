open: ENC[AES256_GCM,data:INlLxRoUwL0JTPD3gg==,iv:qGlft+eY86vH1wCi8wpl2UbLSlRDHGDFFIKS1Ov8r2o=,tag:FMOD0R9q/q0STBE7zLZMZQ==,type:str]
#ENC[AES256_GCM,data:y17hi7hfSWy6,iv:uKiDxQYnJD0nHwP7LTo0yJZvqDPUsZ9MIaaXVOqbo64=,tag:J5mNrWhK+I++41ky4MP7Fg==,type:comment]
closed: ENC[AES256_GCM,data:4npwzqqaXLUSTxOs,iv:SSEN3Yk0KYOBbf9Agjt+BERBcjLFX/AXZeJ/msLwyXI=,tag:Lt+8fEAdLUudMeNHWIwqSA==,type:str]
list:
    - ENC[AES256_GCM,data:orSRum04dwgwN3Jf,iv:gl9Gm3NCmmwSC1VewUT1YQlLtAXoF9lH8FPgWBdemhw=,tag:8VlJO5wels06kaIO3rK6Jw==,type:str]
    - ENC[AES256_GCM,data:PlBAZcySZTRY,iv:ZGjydSxLttTCFLBn0Gd9xKC6C88hAl+nfDSIMh2cbr0=,tag:2DN9V376TFvWQjRlL+Mwdg==,type:comment]
    - ENC[AES256_GCM,data:uu5E23U/FPNAWfY=,iv:i5i++zx0IIDcrZy/E12+uZI0kq3BmEmypZm+HfmJAMw=,tag:l2Awrh3fkCFzRzi0mqleFQ==,type:str]
sops:
    key_groups:
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBnUXl2cVlmeStYNVNaekFG
                Tm5EeHo5dDZJSVFabXdHaDRaN3lnM2I0dFJvCmU2bGh4OUx4UHdER2FaQ1QvSXcr
                YWkzMW5vbGllMjU0cHIwZTNFaVZFTzQKLS0tIE9idVpyOWU3UGtzdUxhK21scVBU
                TE11aFNaN200UU1QdFVoRCs1Rk9IRzgK4MQBVQB/0EWh0YBb/KRBmQ0WXBNt9Ii6
                pMS4A52oHde6iw/q2BZ9CG8MgSPNM/ChGPkbv3uo3LmjYAZX6cgcxr8=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
          hc_vault: []
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB0S3lPTW0wVWtOS0lIZGth
                S1cxSG9wVUhNNFp5Q1hSRzVGZXhNSDlvS0JZCmttU1JySHZ0Z3Y2bk5NZmx4U1Vz
                TEp3TGlnYzkrd1lKLzBpaXdjQXYrMm8KLS0tIHlKZjV6OTNnRm9VUFpLeWRPd0pW
                RE5xVmNqNmdvNWRrM0hCNHRoaHkvdjgKVL9XuPnpg02qsodLJkeqZYBDfdGh20GB
                MSkyVNZQLtTvcl1UMhHzx9QLyyBkr06AKGbxq305K9J9NbHLaJBqAO4=
                -----END AGE ENCRYPTED FILE-----
              recipient: age14avv0h7cte7w79jj9v0lam5xyh83qglglcauvguvx8rrthc7gv4qdm8sx7
          hc_vault: []
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:Anj9RMxdRrR5pKTAxH4RvvT3RjjDIFm26nWBIier0izophjnShSChNrla5mBcNEzlwoEzP2j2zM/evOa7Xh3DCdcwq9wxmvkPDMiNVTm4z5356oyFcQuu/kyFymFy7TBYuhC1iheWp3JXmWHp8oEKJoc2p7Mx3CHY9LMqCClBCU=,iv:/ItuJJGyOn35cob4PebvbK8dmh9sVrkeWbjUgHRuxFE=,tag:r09iy0fjpe5l6PejuiXoqA==,type:str]
    shamir_threshold: 2
    unencrypted_suffix: _unencrypted
    version: 3.13.3
