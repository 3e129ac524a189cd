#!/bin/bash
#SBATCH --nodes=2 --job-name=train
srun -o %x-%j-%s.out echo same
srun -o %J.out echo same
srun -N1 -n1 -o step-%3s.out bash -c 'echo "to standard error" >&2; exit 1'
srun -o none echo lost
