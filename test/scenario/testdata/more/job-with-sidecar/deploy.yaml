# A Job whose sidecar is killed when the work is done.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      restartPolicy: Never
      initContainers: [{name: proxy, image: 'lab/app:v2', restartPolicy: Always, command: [sh, -c, 'sleep 86400']}]
      containers:
      - name: app
        image: lab/app:v2
        command:
        - sh
        - -c
        - |
          sleep 1
