# A sidecar that exits beside a healthy app.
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
      initContainers:
      - name: proxy
        image: lab/app:v2
        restartPolicy: Always
        command: [sh, -c, 'echo "FATAL: code $((6*7))" >&2; exit 3']
      containers:
      - name: app
        image: lab/app:v2
