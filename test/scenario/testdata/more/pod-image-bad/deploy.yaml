# A ready bare Pod gets an image that is not there, and stays ready on the old one for a while.
apiVersion: v1
kind: Pod
metadata: {name: task}
spec:
  terminationGracePeriodSeconds: 1
  dnsPolicy: Default
  restartPolicy: Always
  containers:
  - name: app
    image: REGISTRY/lab/app:nope
