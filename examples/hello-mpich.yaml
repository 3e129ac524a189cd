# An MPI job on four pods with nothing but MPICH: no Flux, SSH or launcher pod.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: hello-mpich
spec:
  runtime: mpich
  size: 4
  tasks: 4
  containers:
    - image: localhost/muster/mpi:dev
      command: mpi-hello
