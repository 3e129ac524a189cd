# Work that fails once, with hooks around it, as a user other than root.
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: retries
spec:
  runtime: mpich
  size: 2
  tasks: 2
  retries: 1
  startTimeoutSeconds: 300
  containers:
    - image: localhost/muster/mpi:dev
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
        seccompProfile:
          type: RuntimeDefault
      commands:
        pre: export MARK=/tmp/tried
        script: |
          mpi-hello
          [ -e "\$MARK" ] || { touch "\$MARK"; exit 3; }
        post: echo "$HOSTNAME is done"
