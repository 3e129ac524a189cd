#!/bin/bash
#SBATCH --array=0-2
for name in SLURM_ARRAY_{JOB_ID,TASK_ID,TASK_COUNT,TASK_MIN,TASK_MAX,TASK_STEP}; do
  echo "$name=${!name-unset}"
done
