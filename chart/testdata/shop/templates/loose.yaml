# Helm accepts everything in this file.
---
---

apiVersion: v1
kind: ConfigMap
metadata:
  name: repeated
data:
  twice: first
  twice: second
--- # a comment
{{- if .Values.mode }}
# nothing
{{- end }}
---apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}
