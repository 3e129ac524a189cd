#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=3
echo "alone:"
srun --ntasks-per-node=1 --label hostname 2>&1 | sort
echo "with --ntasks:"
srun --ntasks="$SLURM_NNODES" --ntasks-per-node=1 --label hostname 2>&1 | sort
