#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2
srun bash -c 'exit $((SLURM_PROCID == 2 ? 3 : 0))'
echo "srun exited with $?"
