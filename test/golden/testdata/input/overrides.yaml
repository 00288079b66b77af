apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: paddle
  annotations:
    trainyard.dev/restart-scope: job
    trainyard.dev/service-per-replica: "true"
spec:
  runPolicy:
    backoffLimit: 2
    schedulingPolicy: {queue: research}
  paddleReplicaSpecs:
    Master:
      restartPolicy: OnFailure
      template:
        spec:
          containers: [{name: paddle, image: paddle}]
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        metadata:
          annotations:
            trainyard.dev/replica-overrides: |
              1: {labels: {shard: b}, env: {SHARD: b}}
        spec:
          initContainers: [{name: fetch, image: paddle}]
          containers: [{name: paddle, image: paddle, resources: {limits: {nvidia.com/gpu: 1}}}]
