{{- /*
Kubeflow's SDK logs a warning unless it can read this ConfigMap. An object that exists and is not
this release's is left alone. `helm template` cannot look objects up, so it renders none of this.
*/}}
{{- $name := "kubeflow-trainer-public" }}
{{- $namespace := .Values.kubeflowSDKNamespace }}
{{- $servesTrainJobs := or (not .Values.kinds) (has "TrainJob" .Values.kinds) }}
{{- if and $namespace $servesTrainJobs (lookup "v1" "Namespace" "" "kube-system") }}
{{- if include "trainyard.isAbsentOrOwned" (list $ (lookup "v1" "ConfigMap" $namespace $name)) }}
{{- if and (ne $namespace .Release.Namespace) (include "trainyard.isAbsentOrOwned" (list $ (lookup "v1" "Namespace" "" $namespace))) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}, namespace: {{ quote $namespace }}}
data:
  kubeflow_trainer_version: v2.4.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .Release.Name }}-sdk, namespace: {{ quote $namespace }}}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .Release.Name }}-sdk, namespace: {{ quote $namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-sdk}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
{{- end }}
