#!/bin/bash
#SBATCH --job-name="two words # and a hash"
#SBATCH --output='with space.txt'
#SBATCH --error=$HOME-is-not-expanded.txt
echo "[$SLURM_JOB_NAME]"
