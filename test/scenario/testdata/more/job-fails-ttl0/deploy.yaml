# A Job that fails and is deleted at once, with its pod and its log.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  template:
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
          sleep 1; echo "FATAL: code $((6*7))" >&2; exit 3
