# A DaemonSet updated to a container that exits.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      dnsPolicy: Default
      containers:
      - name: app
        image: lab/app:v2
        command:
        - sh
        - -c
        - |
          echo "FATAL: code $((6*7))" >&2; exit 3
