#!/bin/bash
# Submit: sbatch -J named job.sh first 'two words' '' --nodes=3
printf '[%s]\n' "$@"
echo "$SLURM_JOB_NAME $SLURM_NNODES"
