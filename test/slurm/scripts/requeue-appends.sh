#!/bin/bash
#SBATCH --requeue --open-mode=append --output=log.txt --error=/dev/null
echo "job $SLURM_JOB_ID, restart ${SLURM_RESTART_COUNT-unset}"
if [[ ! -e checkpoint.txt ]]; then
  echo saved >checkpoint.txt
  scontrol requeue "$SLURM_JOB_ID"
  sleep 60
fi
srun printenv SLURM_RESTART_COUNT SLURM_STEP_ID
scontrol show job "$SLURM_JOB_ID" | grep -o 'Restarts=[0-9]*'
