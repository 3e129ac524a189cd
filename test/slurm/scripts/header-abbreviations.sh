#!/bin/bash
#SBATCH --job=short
#SBATCH --nodes 2
#SBATCH --ntasks-per-n=2
#SBATCH --cpus-per-t 2
#SBATCH --out=abbreviated.txt
echo "$SLURM_JOB_NAME $SLURM_JOB_NUM_NODES $SLURM_NTASKS_PER_NODE $SLURM_CPUS_PER_TASK"
