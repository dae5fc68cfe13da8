# The first crash ends the bake, which is long only so that a busy kubelet can report the crash within it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/web:v2
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
        env:
        - {name: CRASH_AFTER, value: "12"}
        - {name: CRASH_MESSAGE, value: "FATAL: worker 5 lost its queue"}
