# Two Deployments that both crash do not excuse each other.
apiVersion: apps/v1
kind: Deployment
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
        command:
        - sh
        - -c
        - |
          echo "FATAL: code $((6*7))" >&2; exit 3
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      containers:
      - name: app
        image: lab/app:v2
        command:
        - sh
        - -c
        - |
          echo "FATAL: code $((6*7))" >&2; exit 3
