apiVersion: v1
kind: ConfigMap
metadata:
  name: tour
data:
  GREETING: hello from the tour
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tour
spec:
  replicas: 1
  selector:
    matchLabels: {app: tour}
  template:
    metadata:
      labels: {app: tour}
    spec:
      containers:
        - name: app
          image: busybox:1.37
          command: [sh, -c, "trap exit TERM; while true; do sleep 3600 & wait; done"]
          envFrom:
            - configMapRef: {name: tour}
