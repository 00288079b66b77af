# Switch off an API whose CRDs belong to another installation.
apis:
  kubeflow.org: true
  trainer.kubeflow.org: true
  sagemaker.services.k8s.aws: true
  # AdoptedResource, which every ACK controller before November 2025 also installs.
  services.k8s.aws: true
  trainyard.dev: true
