password: default-password
otherNamespace: default
crash: false
extra: false
