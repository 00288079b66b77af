# Synchronous TensorFlow training on two workers.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: multi-worker
spec:
  successPolicy: AllWorkers
  tfReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: tensorflow
              image: example.com/trainyard-examples # any image with the framework and this folder
              command: [python, examples/tensorflow/multi_worker.py]
