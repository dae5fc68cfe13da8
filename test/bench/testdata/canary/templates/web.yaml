apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {prometheus.io/scrape: "true"}}
    spec:
      containers:
        - name: app
          image: lab/web:v1
          env: [{name: ERROR_RATE, value: {{ .Values.errorRate | quote }}}]
          readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}
          # A pod serves on while its Service drops it, so that only the bad version fails requests.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}
