{{- with .Values.migrate }}
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: {{ $.Values.deletePolicy }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      dnsPolicy: Default
      containers: [{name: app, image: "lab/app:v1", command: [sh, -c, {{ toJson . }}]}]
{{- end }}
{{- with .Values.check }}
---
apiVersion: v1
kind: Pod
metadata:
  name: check
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  dnsPolicy: Default
  containers: [{name: app, image: "lab/app:v1", command: [sh, -c, {{ toJson . }}]}]
{{- end }}
