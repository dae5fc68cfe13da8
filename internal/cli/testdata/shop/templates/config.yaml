{{- $password := printf "drawn-%s" (randAlphaNum 16) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ $password }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  colour: {{ .Values.colour | toJson }}
  token: {{ .Values.apiToken | toJson }}
  database: postgres://shop:{{ $password }}@db
  release: {{ .Release.Namespace }} {{ .Release.Revision }}
{{- with .Values.elsewhere }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ . }}
{{- end }}
