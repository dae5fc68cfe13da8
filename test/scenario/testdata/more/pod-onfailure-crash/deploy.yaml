# A bare Pod that is restarted and never succeeds.
apiVersion: v1
kind: Pod
metadata: {name: task}
spec:
  terminationGracePeriodSeconds: 1
  dnsPolicy: Default
  restartPolicy: OnFailure
  containers:
  - name: app
    image: lab/app:v2
    command:
    - sh
    - -c
    - |
      echo "FATAL: code $((6*7))" >&2; exit 3
