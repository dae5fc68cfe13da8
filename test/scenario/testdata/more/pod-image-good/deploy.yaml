# A ready bare Pod gets another good image, for which its container is restarted.
apiVersion: v1
kind: Pod
metadata: {name: task}
spec:
  terminationGracePeriodSeconds: 1
  dnsPolicy: Default
  restartPolicy: Always
  containers:
  - name: app
    image: lab/app:v3
