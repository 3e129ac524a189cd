#!/bin/bash
# Submit: SBATCH_JOB_NAME=variable SBATCH_OUTPUT=variable.txt sbatch --job-name=command job.sh
#SBATCH --job-name=header
#SBATCH --output=header.txt
#SBATCH --error=header-errors.txt
echo "$SLURM_JOB_NAME"
