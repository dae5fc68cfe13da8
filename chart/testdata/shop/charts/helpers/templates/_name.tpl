{{- define "helpers.name" }}{{ .Release.Name }}-{{ .Values.nameOverride | default .Chart.Name }}{{ end }}
