# A TrainJob of this namespace runs on SageMaker once it has the annotation
#   trainyard.dev/sagemaker-template: gpu
apiVersion: trainyard.dev/v1alpha1
kind: TrainingJobTemplate
metadata:
  name: gpu
spec:
  backoffLimit: 1
  template:
    spec:
      roleARN: arn:aws:iam::111111111111:role/training
      checkpointConfig:
        s3URI: s3://my-bucket/checkpoints
      outputDataConfig:
        s3OutputPath: s3://my-bucket/models
      resourceConfig:
        instanceType: ml.g5.12xlarge
        volumeSizeInGB: 100
      stoppingCondition:
        maxRuntimeInSeconds: 86400
