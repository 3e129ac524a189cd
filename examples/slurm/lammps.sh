#!/bin/bash -l
#SBATCH --job-name=melt
#SBATCH --account=chem-42
#SBATCH --partition=compute
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --mem=1G
#SBATCH --time=00:10:00
#SBATCH --output=%x-%j.out

# Prepares a crystal, melts it in two steps on three nodes, and averages what the tasks have written. In a sandbox that
# was booted with `--with lammps`:
#   muster sbatch --sandbox --oversubscribe --wait --image localhost/muster/lammps:dev lammps.sh
set -e
module load lammps
cd "$SLURM_SUBMIT_DIR"

lmp -screen none -log none <<'END'
units lj
lattice fcc 0.85
region box block 0 8 0 8 0 8
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 2718 loop geom
write_data crystal.data
END

cat >in.warm <<'END'
units lj
read_data crystal.data
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix move all nve
run 50
write_restart warm.restart
END
srun lmp -in in.warm -log warm.log

# Each task writes its own atoms, to a file in its own node.
cat >in.melt <<'END'
read_restart warm.restart
fix move all nve
compute energy all ke/atom
dump atoms all custom 100 part.%.* id c_energy
dump_modify atoms format float %.12g
run 50
END
srun lmp -in in.melt -log melt.log

awk 'FNR > 9 { atoms++; sum += $2 } END { printf "%d atoms, kinetic energy %.6f\n", atoms, sum / atoms }' part.*.100 | tee energy.txt
