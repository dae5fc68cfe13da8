apiVersion: v1
kind: ConfigMap
metadata:
  name: conf
  labels: {}
data:
  run.sh: |
    #!/bin/sh
    # Source: not/a/template.yaml
    #
    # ---
    {{- if .Values.crash }}
    echo "FATAL: <b>cannot sign in</b> with $PASSWORD"; exit 3
    {{- end }}
    exec sleep 3600
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: conf
  namespace: {{ .Values.otherNamespace }}
data:
  place: other
---
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  password: {{ .Values.password | quote }}
---
{apiVersion: graph.example.com/v1, kind: Gadget, metadata: {name: gadget}, spec: {size: 1Gi}}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: extra
{{- end }}
