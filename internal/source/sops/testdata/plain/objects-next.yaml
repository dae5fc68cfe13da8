apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  banner: |
    several-lines-one
    several-lines-two
  colour: olive-meadow-28
  debug: "true"
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  word: amber-lantern-93
