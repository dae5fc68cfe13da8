# The operator reacts late, and then replaces its pods one by one. For a moment, each is missing.
apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: Pods
  reports: ready
  replicas: 2
  delay: 3s
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/web:v2
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
