# PyTorch DistributedDataParallel on three nodes, with a default runtime.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: torch
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    numNodes: 3
    image: example.com/trainyard-examples # any image with the framework and this folder
    command: [torchrun, examples/pytorch/ddp.py]
