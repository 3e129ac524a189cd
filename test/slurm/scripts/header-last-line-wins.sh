#!/bin/bash
#SBATCH --job-name=first --nodes=3
#SBATCH --job-name=second
#SBATCH -N 2
echo "$SLURM_JOB_NAME $SLURM_NNODES"
