# An image that is not on the node and may not be pulled.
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
        image: lab/app:v404
        imagePullPolicy: Never
