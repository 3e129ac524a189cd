#!/bin/bash
#SBATCH --nodes=3
for first in 0 1 2; do
  srun -N1 -n1 -r "$first" hostname
done
srun -N2 -n2 --relative=1 --label hostname | sort
