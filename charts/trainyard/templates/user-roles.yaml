apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [kubeflow.org, trainer.kubeflow.org, sagemaker.services.k8s.aws, services.k8s.aws, trainyard.dev]
    resources: [{{ include "trainyard.v1Kinds" . }}, trainjobs, trainingruntimes, trainingjobs, adoptedresources, trainingjobtemplates]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
  - apiGroups: [kubeflow.org, trainer.kubeflow.org]
    resources: [{{ include "trainyard.v1Kinds" . }}, trainjobs]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs/scale, jaxjobs/scale, paddlejobs/scale]
    verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-admin
  labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainingruntimes]
    verbs: [create, update, patch, delete, deletecollection]
---
# This one aggregates to nothing: its holders can use every IAM role that the controller may pass.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-sagemaker
rules:
  - apiGroups: [sagemaker.services.k8s.aws, services.k8s.aws, trainyard.dev]
    resources: [trainingjobs, adoptedresources, trainingjobtemplates]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Kubeflow's SDK reads a job's runtime, and no namespace's role can grant a cluster-wide object.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-runtimes
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-runtimes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-runtimes}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
