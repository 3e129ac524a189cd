#!/bin/sh
#SBATCH --nodes=2
echo "$SLURM_JOB_NODELIST"
srun hostname | sort
