apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  banner: |
    several-lines-one
    several-lines-two
  colour: mauve-harbour-71
  debug: "true"
---
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  word: amber-lantern-93
