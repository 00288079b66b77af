# Asynchronous TensorFlow training: a chief hands steps to workers, and a server holds the model.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: parameter-server
spec:
  runPolicy:
    cleanPodPolicy: Running # the workers serve until they are stopped
  tfReplicaSpecs:
    Chief:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: tensorflow
              image: example.com/trainyard-examples # any image with the framework and this folder
              command: [python, examples/tensorflow/parameter_server.py]
    PS:
      replicas: 1
      template: *template
    Worker:
      replicas: 2
      template: *template
