{{- range list "pre-install" "pre-upgrade" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {helm.sh/hook: {{ . }}}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  generateName: once-
  annotations: {helm.sh/hook: post-install}
