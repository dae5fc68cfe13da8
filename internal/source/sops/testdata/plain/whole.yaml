apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 0
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      containers:
        - name: server
          image: registry.invalid/hidden-image:4
          env:
            - {name: GREETING, value: violet-compass-55}
