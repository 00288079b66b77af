{{- include "trainyard.grant" (dict "chart" $ "name" (print .Release.Name "-cluster") "rules" (include "trainyard.clusterRules" .)) }}
{{- include "trainyard.grant" (dict "chart" $ "name" (print .Release.Name "-leader") "rules" (include "trainyard.leaderRules" .) "namespace" .Release.Namespace) }}
{{- range .Values.namespaces | default (list "") }}
{{- include "trainyard.grant" (dict "chart" $ "name" (print $.Release.Name "-jobs") "rules" (include "trainyard.jobRules" $) "namespace" .) }}
{{- end }}
