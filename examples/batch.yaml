# Each line of the command is a job. The MiniCluster fails if any of them does.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: batch
spec:
  logging:
    quiet: true
  flux:
    container:
      disable: true
  containers:
    - image: localhost/muster/flux:dev
      batch: true
      command: |
        echo "the first job"
        mpi-hello
      commands:
        post: cat "$FLUX_OUTPUT_DIR"/job-*.out
