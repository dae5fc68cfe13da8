# A container that was already crash-looping gets one start with its new ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {MODE: good}
---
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
          [ "$MODE" = good ] && exec sleep 86400
          echo "FATAL: code $((6*7))" >&2; exit 3
        envFrom: [{configMapRef: {name: conf}}]
