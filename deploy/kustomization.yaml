# The controller, without Helm. The CRDs and the namespace are installed separately, so that
# `kubectl delete -k` on this directory deletes no job and nothing else in the namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - controller.yaml
images:
  - name: localhost/trainyard
    newName: localhost/trainyard
    newTag: dev
