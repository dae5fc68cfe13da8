# A StatefulSet whose pods a LimitRange refuses, which shows only as an event.
apiVersion: v1
kind: LimitRange
metadata: {name: small}
spec:
  limits: [{type: Container, max: {memory: 64Mi}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      containers:
      - name: app
        image: lab/app:v2
        resources: {limits: {memory: 128Mi}}
