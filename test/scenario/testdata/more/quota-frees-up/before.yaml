apiVersion: v1
kind: ResourceQuota
metadata: {name: one}
spec: {hard: {count/pods: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 20
      dnsPolicy: Default
      containers:
      - name: app
        image: lab/app:v1
        command:
        - sh
        - -c
        - |
          sleep 86400
