# A volume that names a key which its ConfigMap lacks.
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {other: x}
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
      volumes: [{name: conf, configMap: {name: conf, items: [{key: site.conf, path: site.conf}]}}]
      containers:
      - name: app
        image: lab/app:v2
        volumeMounts: [{name: conf, mountPath: /conf}]
