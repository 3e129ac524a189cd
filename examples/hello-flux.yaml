# An MPI job on four pods, under the Flux in the application's own image.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: hello-flux
spec:
  size: 4
  tasks: 4
  logging:
    quiet: true
  flux:
    container:
      disable: true
  containers:
    - image: localhost/muster/flux:dev
      command: mpi-hello
