# A bare Pod that stays up.
apiVersion: v1
kind: Pod
metadata: {name: task}
spec:
  terminationGracePeriodSeconds: 1
  dnsPolicy: Default
  restartPolicy: Always
  containers:
  - name: app
    image: lab/app:v2
