#!/bin/bash
#SBATCH --nodes=2
# The message that the step was cancelled has a time in it.
srun --kill-on-bad-exit bash -c '((SLURM_PROCID == 0)) && exec sleep 60; sleep 0.5; exit 3' 2>&1 | grep -v 'CANCELLED AT' | sort
echo "srun exited with ${PIPESTATUS[0]}"
