apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    text: |
      one
      two
    pin: 48151623
spec:
  ports:
    - port: indigo-feather-64
