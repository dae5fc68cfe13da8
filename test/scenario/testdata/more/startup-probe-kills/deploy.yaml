# A startup probe on a port that nothing listens on.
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
        startupProbe: {tcpSocket: {port: 9}, periodSeconds: 1, failureThreshold: 2}
