# Two JAX processes form a group and exchange values.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: jax
spec:
  runtimeRef:
    name: jax-distributed
  trainer:
    numNodes: 2
    image: example.com/trainyard-examples # any image with the framework and this folder
    command: [python, examples/jax/all_gather.py]
