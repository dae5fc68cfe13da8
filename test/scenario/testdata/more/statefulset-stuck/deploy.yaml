# A good template cannot replace a pod that is stuck on a bad one.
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
