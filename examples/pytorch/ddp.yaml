# PyTorch DistributedDataParallel on three nodes.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ddp
spec:
  nprocPerNode: "1"
  runPolicy:
    backoffLimit: 2
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: pytorch
              image: example.com/trainyard-examples # any image with the framework and this folder
              command: [torchrun, examples/pytorch/ddp.py]
    Worker:
      replicas: 2
      template: *template
