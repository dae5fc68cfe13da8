{{- /* These two would change the chart or its values for the next rendering, if they were shared. */}}
{{- $_ := set .Values.extra "visits" (add1 (.Values.extra.visits | default 0)) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  keywords: {{ join "," .Chart.Keywords }} {{ sortAlpha .Chart.Keywords | join "," }}
  values: {{ dict "extra" .Values.extra "hosts" .Values.hosts "limits" .Values.cacheLimits "port" .Values.cachePort | toJson | quote }}
  printed: {{ printf "%v" .Values.extra | quote }}
  greeting: {{ tpl .Values.greeting . | quote }}
  release: {{ toJson .Release | quote }}
  chart: {{ .Chart.Name }}-{{ .Chart.Version }}-{{ .Chart.AppVersion }} {{ .Template.Name }} {{ keys .Subcharts | sortAlpha | join "," }}
  app.conf: |
    {{- tpl (.Files.Get "files/app.conf") . | nindent 4 }}
