apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: remote
  annotations:
    trainyard.dev/sagemaker-template: gpu
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    image: 111111111111.dkr.ecr.us-east-1.amazonaws.com/train:1
    command: [torchrun, train.py, "--rank=$(PET_NODE_RANK)", "--rate=$(RATE)"]
    numNodes: 2
    resourcesPerNode:
      limits: {cpu: "4"}
    env:
    - {name: RATE, value: "0.1"}
    - {name: COORDINATOR, value: "$(PET_MASTER_ADDR):1234"}
