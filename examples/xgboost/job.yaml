# XGBoost grows one model from three shards.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: xgboost
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template: &template
        spec:
          containers:
            - name: xgboost
              image: example.com/trainyard-examples # any image with the framework and this folder
              command: [python, examples/xgboost/train.py]
    Worker:
      replicas: 2
      template: *template
