apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "helpers.name" . }}
data:
  values: {{ toJson .Values | quote }}
