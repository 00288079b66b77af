# Open MPI across three pods. The workers run sshd, and the launcher starts once they are ready.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: mpi
spec:
  mlPolicy:
    mpi:
      runLauncherAsNode: true
  template:
    spec:
      successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: example.com/trainyard-examples # with Open MPI, mpi4py, OpenSSH and this folder
                      command: [sh, examples/trainjob/sshd.sh]
                      readinessProbe: {tcpSocket: {port: 22}, periodSeconds: 1}
        - name: launcher
          dependsOn: [{name: node, status: Ready}]
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: example.com/trainyard-examples
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: mpi
spec:
  runtimeRef: {kind: TrainingRuntime, name: mpi}
  trainer:
    numNodes: 3
    command:
      - sh
      - -c
      - >-
        exec mpirun --allow-run-as-root --mca plm_rsh_agent "ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
        "$(command -v python)" examples/trainjob/all_reduce.py
