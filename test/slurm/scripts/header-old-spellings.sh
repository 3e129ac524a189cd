#!/bin/bash
#SBATCH --nodes=2
#SBATCH --tasks-per-node=2
echo "$SLURM_NTASKS $SLURM_NTASKS_PER_NODE $SLURM_TASKS_PER_NODE"
srun --tasks-per-node 2 hostname | sort
