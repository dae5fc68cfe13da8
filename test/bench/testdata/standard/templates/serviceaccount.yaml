{{- range $app := until (int .Values.apps) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "standard.name" $app }}
{{- end }}
