# An MPIJob, as it is written for MPI Operator. Muster runs it with no Kubeflow and no sshd.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: hello-mpijob
spec:
  mpiImplementation: MPICH
  slotsPerWorker: 2
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: localhost/muster/mpi:dev
              command: [mpirun, -n, "4", mpi-hello]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: localhost/muster/mpi:dev
