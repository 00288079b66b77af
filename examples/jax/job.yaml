# Two JAX processes form a group and exchange values.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: jax
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: jax
              image: example.com/trainyard-examples # any image with the framework and this folder
              command: [python, examples/jax/all_gather.py]
