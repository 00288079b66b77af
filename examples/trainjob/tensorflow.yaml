# Synchronous TensorFlow training on two workers.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: tensorflow
spec:
  runtimeRef:
    name: tensorflow-distributed
  trainer:
    numNodes: 2
    image: example.com/trainyard-examples # any image with the framework and this folder
    command: [python, examples/tensorflow/multi_worker.py]
