#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2 --distribution=cyclic
echo "$SLURM_DISTRIBUTION"
srun --label hostname | sort
