{{- define "standard.name" -}}
{{ printf "app-%d" . | trunc 63 }}
{{- end }}

{{- define "standard.labels" -}}
app: {{ include "standard.name" . }}
{{- end }}

{{- define "standard.settings" -}}
{{- range $setting := until (int .count) }}
setting_{{ $setting }} = value-{{ $.app }}-{{ $setting }}-0123456789abcdef
{{- end }}
{{- end }}
