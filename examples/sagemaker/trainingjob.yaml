# Each `kubectl create -f` of this file runs a new job. Fill in your own role, image and bucket.
apiVersion: sagemaker.services.k8s.aws/v1alpha1
kind: TrainingJob
metadata:
  generateName: train-
spec:
  roleARN: arn:aws:iam::111111111111:role/training
  algorithmSpecification:
    trainingImage: 111111111111.dkr.ecr.us-west-2.amazonaws.com/train:1
    trainingInputMode: File
  outputDataConfig:
    s3OutputPath: s3://my-bucket/models
  resourceConfig:
    instanceType: ml.m5.xlarge
    instanceCount: 1
    volumeSizeInGB: 30
  stoppingCondition:
    maxRuntimeInSeconds: 3600
