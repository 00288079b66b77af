# Kueue cannot serve TrainJobs unless a JobSet CRD exists. Use kubectl create, which never replaces a real one.
# It is in no chart, since an upgrade or rollback could then delete or overwrite a real one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobsets.jobset.x-k8s.io
spec:
  group: jobset.x-k8s.io
  names: {kind: JobSet, listKind: JobSetList, plural: jobsets, singular: jobset}
  scope: Namespaced
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations:
            - rule: "false"
              message: JobSet is not installed; this CRD is Trainyard's stub, which exists for Kueue to watch
