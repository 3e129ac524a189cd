# Six tasks on three pods, with no launcher. Each counts the primes in its own range.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: plain
spec:
  runtime: plain
  size: 3
  tasks: 6
  containers:
    - image: localhost/muster/mpi:dev
      commands:
        script: |
          first=\$((MUSTER_TASK * 1000 + 1))
          primes=\$(seq \$first \$((first + 999)) | factor | grep -c '^[0-9]*: [0-9]*\$')
          echo "task \$MUSTER_TASK of \$MUSTER_TASKS on \$HOSTNAME: \$primes primes from \$first"
