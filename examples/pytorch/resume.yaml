# A job that survives a killed rank and a hung one, and goes on from its checkpoint each time.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: resume
  annotations:
    trainyard.dev/restart-scope: job
    trainyard.dev/silence-timeout: 30s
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
              command: [torchrun, examples/pytorch/resume.py]
              env:
                - {name: FAULTS, value: "kill,hang"}
                - {name: CHECKPOINT_DIR, value: /tmp} # on a cluster, a volume that all replicas share
    Worker:
      replicas: 2
      template: *template
