# A Job whose pod can never start, which its backoffLimit would never notice.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      restartPolicy: Never
      containers:
      - name: app
        image: REGISTRY/lab/app:nope
