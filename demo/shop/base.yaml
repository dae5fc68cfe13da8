apiVersion: v1
kind: ConfigMap
metadata:
  name: pages
data:
  index.html: Welcome to the shop
---
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  url: postgres://shop:not-a-real-password@db/shop
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
  - port: 80
    targetPort: 8080
