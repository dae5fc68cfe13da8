# A ServiceAccount that does not exist, so no pod is created.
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
      serviceAccountName: robot
      containers:
      - name: app
        image: lab/app:v2
