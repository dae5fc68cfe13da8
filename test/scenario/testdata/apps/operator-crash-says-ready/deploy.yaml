# The resource says Ready whatever its pods do, and the old pod keeps serving.
apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: Deployment
  reports: alwaysReady
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/web:v2
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
        env:
        - {name: CRASH_AFTER, value: "0"}
        - {name: CRASH_MESSAGE, value: "FATAL: the schema is at version 41"}
