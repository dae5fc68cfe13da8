open: visible-value
#ENC[AES256_GCM,data:ssWnXXyguPyr,iv:ISM78FuNOsmrcC0YdAWkyq4y+b6D382KUq0JdCu0KCQ=,tag:mPJ8A6HMqJ/4L3/YKZPojg==,type:comment]
closed: ENC[AES256_GCM,data:u0LJ8juiQn/CgUJS,iv:/5EzvQxzeGBSVsSJwAH2xQnJU/fmRF4Rlurqz+4xtCU=,tag:gyXfX1Cdij6shOIrdPbMtw==,type:str]
list:
    - ENC[AES256_GCM,data:kJBGLAEZqTlwndeV,iv:aILA4fFsS/7oOMvt52RRurU8iGJDNTjE4ksvDTBEmg8=,tag:m4Xik78MkbNnNDjj7lt8PA==,type:str]
    - ENC[AES256_GCM,data:Jr1Kv8rX4xxx,iv:klrK3FFFAvdDhOXRSsSrxzc84rR+SXt1nYRfl307PnA=,tag:ojB9xS9H3foMRT3hepqLYQ==,type:comment]
    - ENC[AES256_GCM,data:GMNt19Lf10VTyps=,iv:4DppdDBPqgT5RyRmgM2gH17bWc6r2eu0VI6Eg88geZA=,tag:WEFXY6qs2YfrrJMWR2ZUeA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB5UzN6RUI4Y3FLRmoxOGRE
            Z2V0R3ZSWWFsd3lGbHIzbGFFY2d4UkxLaVdnClAvVEtIMXF1UWZ6RUF2akozdGow
            VTlhNU5ieTByQ3FqNENqRmhEZDJrVzgKLS0tIGQvR1R6Ni9CZDNFTkdxSEs1bzRy
            ME5CYlA4cCsvWlAyeCtUQmR2ZDUwMTAKFILIt7l2Vd/oTRYEGaoJmsdv5KJfhXWZ
            0wgQt3S1hrtFdc2WGDEEg4pwXDF6nwOdN3AXCmxB/7fTIGgpWqBxOw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1gj94ksr9rxnas3l6rtut466t5p9js2g0cg35wpfy5whe9a0aksysj6plsk
    lastmodified: "2026-12-31T11:43:40Z"
    mac: ENC[AES256_GCM,data:EGpkBkb7w6gBsBrJr3G5EEiWV0sGlyQtHiW1IfaTGdJKpqM1SekGSBVjEMG6CaCAmFHQTj3/HfDD+qzyMUf7JKXjduFaAaTlo1fRMA2WPaW9fsd5H3PkrQp1C+3xGB9T4hbimae+drcxyR1kjD3g6vcr0lyC1K6Z80QAORQTrCI=,iv:51oqV8SSRp9dN163/hKTMK6X/jrc3up7ZfMBqX7NCHY=,tag:2cRww2l5VKpiEpFrWoBxXA==,type:str]
    unencrypted_regex: ^open$
    version: 3.13.3
