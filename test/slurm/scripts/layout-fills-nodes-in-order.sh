#!/bin/bash
#SBATCH --nodes=3 --ntasks-per-node=2
srun bash -c 'echo "$SLURM_PROCID $(hostname) $SLURM_NODEID $SLURM_LOCALID"' | sort
