# The progress deadline ends the wait, and the cause is still named.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  progressDeadlineSeconds: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      nodeSelector: {disk: unobtainium}
      containers:
      - name: app
        image: lab/app:v2
