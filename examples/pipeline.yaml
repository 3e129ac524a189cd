# Mesh, then solve at three sizes, then compare. Each step passes its outputs to the next.
apiVersion: frisbee.dev/v1alpha1
kind: Scenario
metadata:
  name: pipeline
spec:
  actions:
    - name: mesh
      action: MiniCluster
      minicluster:
        runtime: plain
        containers:
          - image: localhost/muster/mpi:dev
            args: [bash, -c, 'echo "CELLS=1200" >>"$MUSTER_OUTPUTS"']

    - name: solve
      action: MiniCluster
      use: [mesh]
      matrix:
        - { name: PODS, values: [1, 2, 3], field: size }
      concurrency: 2
      retries: 1
      timeout: 10m
      minicluster:
        runtime: plain
        containers:
          - image: localhost/muster/mpi:dev
            args: [bash, -c, 'echo "CELLS_PER_POD=$((CELLS / PODS))" >>"$MUSTER_OUTPUTS"']

    - name: compare
      action: MiniCluster
      use: [solve]
      minicluster:
        runtime: plain
        containers:
          - image: localhost/muster/mpi:dev
            commands:
              # After a matrix, each variable has a line for each point.
              rawScript: |
                paste <(echo "$PODS") <(echo "$CELLS_PER_POD")
