# A Job that runs past activeDeadlineSeconds.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  activeDeadlineSeconds: 3
  template:
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      restartPolicy: Never
      containers:
      - name: app
        image: lab/app:v2
