# Runs a job of any kind as a step. The manifest needs metadata.generateName, so that each retry is a new job.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: trainyard
spec:
  templates:
    - name: run-job
      inputs:
        parameters:
          - name: manifest
      retryStrategy:
        limit: 2
      resource:
        action: create
        setOwnerReference: true
        successCondition: status.run.phase == Succeeded
        failureCondition: status.run.phase == Failed
        manifest: "{{inputs.parameters.manifest}}"
