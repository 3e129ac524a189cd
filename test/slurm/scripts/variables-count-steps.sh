#!/bin/bash
for _ in 1 2 3; do
  srun printenv SLURM_STEP_ID
done
srun false
srun printenv SLURM_STEPID
