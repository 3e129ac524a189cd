#!/bin/bash
#SBATCH --job-name=outer
srun printenv SLURM_JOB_NAME
srun --job-name=inner printenv SLURM_JOB_NAME
srun -J inner -o %x.out echo named
