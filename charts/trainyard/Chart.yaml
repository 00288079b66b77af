apiVersion: v2
name: trainyard
description: The Trainyard controller. Its CRDs are in the chart trainyard-crds.
version: 0.1.0
kubeVersion: ">=1.34.0-0"
