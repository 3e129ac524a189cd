# An MPI program on four pods, under the image's own Open MPI. In the sandbox: muster sandbox up --with openmpi
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: hello-openmpi
spec:
  runtime: openmpi
  size: 4
  containers:
    - image: localhost/muster/openmpi:dev
      command: mpi-hello
