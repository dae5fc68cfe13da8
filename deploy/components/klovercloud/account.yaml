apiVersion: v1
kind: ServiceAccount
metadata:
  name: klovercloud
  namespace: landfall
