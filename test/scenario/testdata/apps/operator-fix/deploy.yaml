# Until the operator reacts, the old pod is still crashing and the state is still Error.
apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: Deployment
  reports: state
  delay: 3s
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/web:v2
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
