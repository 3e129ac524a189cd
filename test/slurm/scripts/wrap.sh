#!/bin/bash
# Submit: sbatch -N2 --wrap 'echo "$SLURM_JOB_NAME"; srun hostname | sort; exit 3'
# The job is all on the command line.
