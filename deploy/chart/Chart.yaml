apiVersion: v2
name: muster
description: A Kubernetes operator for work that runs to completion
version: 0.1.0
kubeVersion: ">=1.31.0-0"
