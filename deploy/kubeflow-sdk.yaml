# The ConfigMap that Kubeflow's SDK reads, for installations without `helm install`.
# Do not use this file where Kubeflow Trainer is installed, since that has its own.
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeflow-trainer-public, namespace: kubeflow-system}
data:
  kubeflow_trainer_version: v2.4.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: trainyard-sdk, namespace: kubeflow-system}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeflow-trainer-public]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: trainyard-sdk, namespace: kubeflow-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: trainyard-sdk}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
