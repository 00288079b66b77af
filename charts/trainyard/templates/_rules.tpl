{{- define "trainyard.v1Kinds" }}tfjobs, pytorchjobs, xgboostjobs, jaxjobs, paddlejobs{{ end }}

{{- /* What the controller may do in each namespace that it serves. */}}
{{- define "trainyard.jobRules" }}
- apiGroups: [kubeflow.org, trainer.kubeflow.org, sagemaker.services.k8s.aws, services.k8s.aws]
  resources: [{{ include "trainyard.v1Kinds" . }}, trainjobs, trainingjobs, adoptedresources]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [kubeflow.org, trainer.kubeflow.org, sagemaker.services.k8s.aws, services.k8s.aws]
  resources: [tfjobs/status, pytorchjobs/status, xgboostjobs/status, jaxjobs/status, paddlejobs/status, trainjobs/status, trainingjobs/status, adoptedresources/status]
  verbs: [patch]
- apiGroups: [kubeflow.org, trainer.kubeflow.org]
  resources: [tfjobs/finalizers, pytorchjobs/finalizers, xgboostjobs/finalizers, jaxjobs/finalizers, paddlejobs/finalizers, trainjobs/finalizers]
  verbs: [update]
- apiGroups: [sagemaker.services.k8s.aws]
  resources: [trainingjobs]
  verbs: [create]
- apiGroups: [trainer.kubeflow.org, trainyard.dev, jobset.x-k8s.io]
  resources: [trainingruntimes, trainingjobtemplates, jobsets]
  verbs: [get, list, watch]
- apiGroups: ["", autoscaling, scheduling.x-k8s.io, scheduling.volcano.sh]
  resources: [pods, services, configmaps, horizontalpodautoscalers, podgroups]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [secrets, persistentvolumeclaims]
  verbs: [get, list, watch, create, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create, patch]
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [get]
{{- end }}

{{- /* Takes the chart, a name, the rules, and a namespace or none. */}}
{{- define "trainyard.grant" }}
{{- $scope := ternary "" "Cluster" (not (empty .namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}Role
metadata: {name: {{ .name }}{{ with .namespace }}, namespace: {{ quote . }}{{ end }}}
rules: {{- .rules | nindent 2 | replace "\n  \n" "\n" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}RoleBinding
metadata: {name: {{ .name }}{{ with .namespace }}, namespace: {{ quote . }}{{ end }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}Role, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .chart.Release.Name }}, namespace: {{ .chart.Release.Namespace }}}
{{- end }}

{{- define "trainyard.clusterRules" }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [clustertrainingruntimes]
  verbs: [get, list, watch{{ if .Values.defaultRuntimes }}, create{{ end }}]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  {{- with .Values.namespaces }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [ack-role-account-map, ack-role-team-map]
  verbs: [get]
{{- end }}

{{- define "trainyard.leaderRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
