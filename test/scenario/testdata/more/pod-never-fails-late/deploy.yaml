# A bare Pod that is not restarted is followed to its end, past the settle.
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
      sleep 4; echo "FATAL: code $((6*7))" >&2; exit 3
