# A strong-scaling study of a Lennard-Jones liquid, at two sizes. In the sandbox:
#   muster sandbox up --with lammps
#   muster run --sandbox examples/lammps-scaling.yaml
#   muster report --sandbox scaling -o html >scaling.html
apiVersion: frisbee.dev/v1alpha1
kind: Scenario
metadata:
  name: scaling
spec:
  actions:
    - name: melt
      action: MiniCluster
      matrix:
        - { name: CELLS, values: [10, 14] }
        - { name: PODS, values: [1, 2, 4], field: size }
      # Runs that shared the nodes would slow each other.
      concurrency: 1
      minicluster:
        runtime: openmpi
        files:
          in.lj: |
            variable cells getenv CELLS
            units lj
            lattice fcc 0.85
            region box block 0 ${cells} 0 ${cells} 0 ${cells}
            create_box 1 box
            create_atoms 1 box
            mass 1 1.0
            velocity all create 1.5 2718 loop geom
            pair_style lj/cut 2.5
            pair_coeff 1 1 1.0 1.0
            fix move all nve
            run 500
        containers:
          - image: localhost/muster/lammps:dev
            command: lmp -in in.lj
            commands:
              # Only the lead has the log.
              post: |
                if [[ -e log.lammps ]]; then
                  sed -n 's/^Loop time of \([^ ]*\).*/LOOP_SECONDS=\1/p' log.lammps >>"$MUSTER_OUTPUTS"
                fi
