{{- range $app := until (int .Values.apps) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "standard.name" $app }}
spec:
  clusterIP: None
  selector:
    {{- include "standard.labels" $app | nindent 4 }}
  ports:
    {{- toYaml $.Values.ports | nindent 4 }}
{{- end }}
