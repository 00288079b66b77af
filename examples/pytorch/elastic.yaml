# The same training through torchrun's elastic rendezvous.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: elastic
spec:
  nprocPerNode: "1"
  elasticPolicy:
    minReplicas: 2
    maxReplicas: 2
    maxRestarts: 3
  runPolicy:
    backoffLimit: 2
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: example.com/trainyard-examples # any image with the framework and this folder
              command: [torchrun, examples/pytorch/ddp.py]
