# A bare Pod that does its work and ends.
apiVersion: v1
kind: Pod
metadata: {name: task}
spec:
  terminationGracePeriodSeconds: 1
  dnsPolicy: Default
  restartPolicy: Never
  containers:
  - name: app
    image: lab/app:v2
    command:
    - sh
    - -c
    - |
      sleep 2
