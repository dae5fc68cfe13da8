apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cache
spec:
  replicas: 0
  serviceName: cache
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
      - {name: cache, image: "lab/app:v1"}
  volumeClaimTemplates:
  - metadata: {name: data, creationTimestamp: null}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1024Mi}
