#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2
srun bash -c 'printf "task $SLURM_PROCID "; sleep 0.2; echo ends' | sort
