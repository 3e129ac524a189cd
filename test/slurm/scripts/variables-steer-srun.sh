#!/bin/bash
#SBATCH --nodes=1 --ntasks=4
SLURM_NTASKS=2 srun printenv SLURM_PROCID | sort
SLURM_NTASKS=2 srun -n3 printenv SLURM_PROCID | sort
SLURM_LABELIO=1 srun -n1 echo labelled
SRUN_CPUS_PER_TASK=2 srun -n1 printenv SLURM_CPUS_PER_TASK
