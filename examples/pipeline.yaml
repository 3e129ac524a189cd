# Three steps that pass only files: each starts with what those before it made. No claim of yours is needed.
#   muster run examples/pipeline.yaml --download energy.txt
apiVersion: frisbee.dev/v1alpha1
kind: Scenario
metadata:
  name: pipeline
spec:
  transfer: {}
  actions:
    - name: prepare
      action: MiniCluster
      minicluster:
        runtime: plain
        containers:
          - image: localhost/muster/lammps:dev
            commands:
              rawScript: |
                set -e
                lmp -screen none -log none <<'EOF'
                units lj
                lattice fcc 0.85
                region box block 0 8 0 8 0 8
                create_box 1 box
                create_atoms 1 box
                mass 1 1.0
                velocity all create 1.5 2718 loop geom
                write_data crystal.data
                EOF
                cat >in.melt <<'EOF'
                units lj
                read_data crystal.data
                pair_style lj/cut 2.5
                pair_coeff 1 1 1.0 1.0
                fix move all nve
                compute energy all ke/atom
                dump atoms all custom 100 part.%.* id c_energy
                dump_modify atoms format float %.12g
                run 100
                EOF
    - name: melt
      action: MiniCluster
      depends: { success: [prepare] }
      minicluster:
        runtime: openmpi
        size: 4
        containers:
          # Each task writes its own atoms, to a file in its own pod.
          - image: localhost/muster/lammps:dev
            args: [lmp, -in, in.melt]
    - name: analyse
      action: MiniCluster
      depends: { success: [melt] }
      minicluster:
        runtime: plain
        containers:
          - image: localhost/muster/lammps:dev
            commands:
              rawScript: |
                awk 'FNR > 9 { atoms++; sum += $2 } END { printf "%d atoms, kinetic energy %.6f\n", atoms, sum / atoms }' part.*.100 | tee energy.txt
