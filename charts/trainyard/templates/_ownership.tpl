{{- /* Takes a list of the chart and the result of a lookup. The output is empty if the object belongs to something else. */}}
{{- define "trainyard.isAbsentOrOwned" }}
{{- $release := (first .).Release }}
{{- $object := last . }}
{{- $annotations := dig "metadata" "annotations" dict $object }}
{{- if or (not $object) (and (eq (get $annotations "meta.helm.sh/release-name") $release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") $release.Namespace)) }}true{{ end }}
{{- end }}
