# An OnFailure Job, whose pod is deleted when the limit is reached.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 2
  template:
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
