resources:
    - ENC[AES256_GCM,data:WZ4MGMm9,iv:/Rv9DtNeKHN4GXASlv02O2h/B63uiYYLQ4lhIq179jg=,tag:M3NCKzlctSX106rNa0yfqw==,type:str]
secretGenerator:
    - name: ENC[AES256_GCM,data:bjE=,iv:OTCenCDThyrdg5Gh1Q/ZXscPfDN3LlDEm/LHE/vl99o=,tag:whndJLCZYiEupHSFuWCdWA==,type:str]
      literals:
        - ENC[AES256_GCM,data:YVK+dhbWw70B+CraAn1fwG5Kz3Vg,iv:HlKmZ9sN/aiyYNknt/1B/q7K+g6SZbH0ZdsDpQO9q+o=,tag:ETsk6uIE9mx1ZTJ1H75GCA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBPYWRsYzExRktZMjlRc3B6
            YlMzTFZnWVF6RW8wSG5zQVJkSXA4dGgwWEZJClplNUdsZkU4M2JMTDg2RnVWU2Iw
            MUhmcFZUb2ZXZTVpMGFydVIrMUdoU28KLS0tIDNZWmd4N0pwS1RMY29nUGVEZFRw
            UmQ4WjBpOXRodmUwZXc0TEdST21lWEkKNvHHJGOqOCtY5QYrWJqLJJ1edLvnXNK6
            D4lDhf/aRs0kPv5cCO3OyC6SgCIsfe789G6qxODOG+AiM9Z1hyaf9g==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T12:20:25Z"
    mac: ENC[AES256_GCM,data:AczORXPqnF/s1xvhzFfJ01DCUmYyv07aTK3fZzPYzS1tNVzh9xzm6jiDpRhEBuB5lyj55lf1MhpAGrlIn97GQ4QJ2aVD0BpjWxFMXwl/ESMylOMCDZPNZ+j30B4HEd9lyvfgdCRoKmD4ZBZbFFGu1Hh252LOyhcGccMV4qc1zRI=,iv:WXZmYPcdFKqqeOFq7v5AHl60G2vHpVjwob0dgCVrkb0=,tag:jKsfqqpCcVczJdTQYtuRwA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
