#!/bin/bash
#SBATCH --requeue --open-mode=truncate --output=log.txt
echo "restart ${SLURM_RESTART_COUNT:-0}"
if ((${SLURM_RESTART_COUNT:-0} == 0)); then
  scontrol requeue "$SLURM_JOB_ID"
  sleep 60
fi
