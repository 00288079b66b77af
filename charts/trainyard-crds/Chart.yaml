apiVersion: v2
name: trainyard-crds
description: The CustomResourceDefinitions that Trainyard serves. They outlive the release.
version: 0.1.0
kubeVersion: ">=1.34.0-0"
