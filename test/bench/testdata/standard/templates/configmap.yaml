{{- range $app := until (int .Values.apps) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "standard.name" $app }}
data:
  app.conf: |
    {{- include "standard.settings" (dict "app" $app "count" $.Values.config.settings) | trim | nindent 4 }}
  version: {{ $.Values.config.version | quote }}
{{- end }}
