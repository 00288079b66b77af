# Three processes fit one model together. From the repository's root:
#   go run ./cmd/trainyard run examples/hello/job.yaml
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: hello
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &template
        spec:
          containers:
            - name: pytorch
              image: golang:1.27
              command: [go, run, examples/hello/main.go, examples/hello/group.go]
    Worker:
      replicas: 2
      restartPolicy: Never
      template: *template
