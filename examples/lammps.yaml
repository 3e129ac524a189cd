# A Lennard-Jones liquid in LAMMPS, on four pods. In the sandbox: muster sandbox up --with lammps
apiVersion: v1
kind: ConfigMap
metadata:
  name: lammps-input
data:
  in.lj: |
    units lj
    lattice fcc 0.85
    region box block 0 8 0 8 0 8
    create_box 1 box
    create_atoms 1 box
    mass 1 1.0
    # With "loop geom" the first velocities do not depend on the number of tasks.
    velocity all create 1.5 2718 loop geom
    pair_style lj/cut 2.5
    pair_coeff 1 1 1.0 1.0
    fix move all nve
    thermo 20
    run 100
---
apiVersion: flux-framework.org/v1alpha2
kind: MiniCluster
metadata:
  name: lammps
spec:
  runtime: openmpi
  size: 4
  containers:
    - image: localhost/muster/lammps:dev
      command: lmp -in /input/in.lj -log none
      volumes:
        input: { configMapName: lammps-input, path: /input }
