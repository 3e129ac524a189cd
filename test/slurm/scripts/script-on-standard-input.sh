#!/bin/bash
# Submit: sbatch < job.sh
#SBATCH --nodes=2
echo "$SLURM_NNODES nodes"
