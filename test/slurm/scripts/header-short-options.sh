#!/bin/bash
#SBATCH -N1 -n 2
#SBATCH	-c2   -Jjoined
#SBATCH -o out.txt -e err.txt
echo "$SLURM_JOB_NAME $SLURM_NNODES $SLURM_NTASKS $SLURM_CPUS_PER_TASK"
echo "to standard error" >&2
