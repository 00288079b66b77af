apiVersion: v1
kind: Namespace
metadata:
  name: trainyard
  labels:
    pod-security.kubernetes.io/enforce: restricted
