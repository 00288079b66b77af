{{- range $path, $content := .Files.Glob "definitions/*_*.yaml" }}
{{- if index $.Values.apis (base $path | splitList "_" | first) }}
{{ toString $content }}
{{- end }}
{{- end }}
