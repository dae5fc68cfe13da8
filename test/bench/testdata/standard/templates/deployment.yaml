{{- range $app := until (int .Values.apps) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "standard.name" $app }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels:
      {{- include "standard.labels" $app | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "standard.labels" $app | nindent 8 }}
    spec:
      serviceAccountName: {{ include "standard.name" $app }}
      containers:
        - name: app
          image: {{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
          envFrom:
            - secretRef:
                name: {{ include "standard.name" $app }}
          volumeMounts:
            - name: conf
              mountPath: /etc/app
      volumes:
        - name: conf
          configMap:
            name: {{ include "standard.name" $app }}
{{- end }}
