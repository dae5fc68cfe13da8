# A suspended Job is a warning, not a hang.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  suspend: true
  template:
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      restartPolicy: Never
      containers:
      - name: app
        image: lab/app:v2
