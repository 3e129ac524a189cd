# An interactive MiniCluster, and a Call that submits work to it once it is up.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: workbench
spec:
  size: 2
  interactive: true
  flux:
    container:
      disable: true
  containers:
    - image: localhost/muster/flux:dev
---
apiVersion: frisbee.dev/v1alpha1
kind: Call
metadata:
  name: submit
spec:
  miniCluster:
    name: workbench
  command: [flux, submit, --watch, -N2, mpi-hello]
  timeout: 2m
  expect:
    - stdout: sum 1
