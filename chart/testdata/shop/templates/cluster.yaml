{{- $found := lookup "v1" "ConfigMap" .Release.Namespace "existing" }}
{{- $list := lookup "v1" "ConfigMap" .Release.Namespace "" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster
data:
  found: {{ dig "data" "colour" "none" $found }}
  missing: {{ lookup "v1" "Secret" .Release.Namespace "missing" | toJson | quote }}
  noNamespace: {{ lookup "v1" "ConfigMap" "" "existing" | toJson | quote }}
  listed: "{{ $list.kind }} {{ range $list.items }}{{ if eq .metadata.name "existing" }}{{ .kind }} {{ .data.colour }}{{ end }}{{ end }}"
  clusterScoped: {{ dig "metadata" "name" "none" (lookup "v1" "Namespace" "ignored" "default") }}
  version: "{{ .Capabilities.KubeVersion }} {{ .Capabilities.KubeVersion.Major }} {{ .Capabilities.KubeVersion.Minor }}"
  kinds: "{{ range list "v1" "v1/Pod" "apps/v1" "apps/v1/Deployment" "apps/v9" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}"
