#!/bin/bash
#SBATCH --job-name=early
set -e
#SBATCH --job-name=late
#SBATCH --nodes=2
echo "$SLURM_JOB_NAME $SLURM_NNODES"
