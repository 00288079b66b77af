apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torchtune-llama3.2-1b
spec:
  mlPolicy:
    torch: {}
  template:
    spec:
      failurePolicy: {maxRestarts: 2}
      coordinator: {replicatedJob: node}
      volumeClaimPolicies:
      - templates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
      - retentionPolicy: {whenDeleted: Retain}
        templates:
        - metadata: {name: models}
          spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
      replicatedJobs:
      - name: fetch
        replicas: 2
        template:
          spec:
            template:
              spec:
                containers:
                - name: fetch
                  image: tune
                  volumeMounts: [{name: data, mountPath: /data}]
                  env:
                  - name: SHARD
                    valueFrom: {fieldRef: {fieldPath: "metadata.annotations['jobset.sigs.k8s.io/job-global-index']"}}
      - name: node
        dependsOn: [{name: fetch, status: Complete}]
        template:
          metadata:
            labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
          spec:
            template:
              spec:
                containers:
                - name: node
                  image: tune
                  command: [tune, run, output_dir=/models]
                  volumeMounts: [{name: models, mountPath: /models}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: tune
spec:
  runtimeRef: {kind: TrainingRuntime, name: torchtune-llama3.2-1b}
  trainer:
    command: [tune, run]
    resourcesPerNode:
      limits: {nvidia.com/gpu: 2}
