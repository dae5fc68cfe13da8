# ends: failed
apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: Deployment
  reports: state
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/web:v1
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
        env:
        - {name: CRASH_AFTER, value: "0"}
        - {name: CRASH_MESSAGE, value: "FATAL: the old version cannot start"}
