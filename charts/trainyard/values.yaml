# No image is published. Build one with `make image`.
image: localhost/trainyard:dev
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the other stands by.
replicas: 2
# The namespaces to serve. None means all.
namespaces: []
# The kinds to serve. None means all.
kinds: []
clusterDomain: cluster.local
# Creates the default ClusterTrainingRuntimes that are missing.
defaultRuntimes: true
# Gang-schedules kubeflow.org/v1 jobs: volcano, or the name of a scheduler-plugins scheduler.
gangScheduler: ""
# The namespace of the ConfigMap that Kubeflow's SDK reads. Both are created if missing. "" creates neither.
kubeflowSDKNamespace: kubeflow-system
# Further flags for `trainyard controller`.
extraArgs: []

aws:
  region: ""
  # The namespace of the ConfigMaps that map accounts and teams to roles.
  systemNamespace: ack-system
serviceAccount:
  # For an IAM role: {eks.amazonaws.com/role-arn: ARN}. EKS Pod Identity needs none.
  annotations: {}
env: []

resources:
  requests: {cpu: 100m, memory: 128Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
