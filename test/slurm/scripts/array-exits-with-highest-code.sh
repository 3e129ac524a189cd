#!/bin/bash
#SBATCH --array=0-2
codes=(2 5 0)
echo "exiting with ${codes[SLURM_ARRAY_TASK_ID]}"
exit "${codes[SLURM_ARRAY_TASK_ID]}"
