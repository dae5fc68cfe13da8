open: ENC[AES256_GCM,data:FBnuJrJ3FuUpV1g/gw==,iv:vMy7FnR08xlGrpXRhaZ7fdKNXTxO7jPwvW40iKSW3vI=,tag:7wKRXvdz5TCIqNSVx3RNQA==,type:str]
#ENC[AES256_GCM,data:+5Htoz0cY8ev,iv:IJ5Z+HtDZu6AaffI7VQTs9yloclCC4KwXitY/QHKqQI=,tag:FGkVAGp+E+s2iljfTQtdxg==,type:comment]
closed: ENC[AES256_GCM,data:ULN2z7OzDSRr7e3C,iv:aMaVd4mkfSPOo+x5A1ctRh2I6RR8or5bwZmAJlGXOo0=,tag:IQQXEHgemWiDbkAKO3DtUA==,type:str]
list:
    - ENC[AES256_GCM,data:ifme6EBRIwWNtCoG,iv:/76QoGpU+e3xRRXQCf+4SIBMqi0aCLRAfRAyMREV5o8=,tag:xixydZq74LqmkdXFXSq4Hw==,type:str]
    - ENC[AES256_GCM,data:zXmUdAqu/GAS,iv:IR5FFXtFFTlTJbW8oB03o1ETj+/RP1O1T7NgOawyFv8=,tag:Pfvu8KOoXgDwRyD8KT1fXw==,type:comment]
    - ENC[AES256_GCM,data:KbMyxSzT9EeDp9o=,iv:rPwvArLq3hYZ2h8po4ahIMwgcbXyO7Yz7j9+SqJyh0k=,tag:HlBG00+2J6rXz3u4lzDRNQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBqWlFWRXN2UTBRalJMVFJm
            a1lVdVpnVm42S3dqTXowb3RmRlE3K2diVUhRCk1YMGZ4cHJleStVZnlrTldvZits
            bkVQNXVjYU90dDJSOC9lcWxtNlB3RE0KLS0tIDloaXYyRktUcjJaYVJCRktneW5H
            MytFaUJiWm4ya1hnNXJDbUJBVkhKSTgKQFXIUxJ/aV91eYQO3hR0tD75qrXYV/lc
            ZlZUnPguPiAn5woofDZjx0o6NjbPW6mDmOIrkflnt1UExfmNC81dnw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age14avv0h7cte7w79jj9v0lam5xyh83qglglcauvguvx8rrthc7gv4qdm8sx7
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAyQjN0R2g0Rlpsb3pvQWlU
            d1ZqUy9HY0N5M2tMNkgzMWQxRHJDMUVQR1NrClIyRDB3R1pRVXBYaW82eVhqZExy
            cnJiMDh3aUhOLzlWVG5FQU1pdWJYZzgKLS0tIDBtNVJUNzlrakx6V2RVdVJrYW9Z
            dGRJeFFwRWhkM2k1bzRNK3V6bkIwS1UKYqtLIFOTmZCvkPNEHLfQEXQzurhq7bDK
            uL/z2IxXiZ0Lc5emtZfs/CQj+4ZOVPN+Qi2o9nW/2ZOYP/7lXoVFHg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:WH4pAEHz56TSuGD2Je8slxboi1wpahAB6flH52R0UqHjpf5UYGxma2d5ZKh42eW8USQdJXDaA0BEOw70z3aT7uNK9VuuOK2aVTXbJOM8dC0URpgsxjIxiGjUakjZajg3/3XHWiSdT4Jt8R5KXTX2oKgHSGJ2p25ek1inZ6slu6o=,iv:Chs0IWHk5YmspsDxZO18SfzrSlIAEJjnLDccMEQiGZQ=,tag:Ga+dx7pO+dqhYwQYj6LNsQ==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
