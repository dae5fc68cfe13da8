{{- range $app := until (int .Values.apps) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "standard.name" $app }}
data:
  token: {{ required "token is required" $.Values.token | b64enc }}
{{- end }}
