#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=4
show='echo "$SLURM_PROCID $(hostname) $SLURM_CPUS_PER_TASK $SLURM_CPUS_ON_NODE"'
srun -n4 -c2 bash -c "$show" 2>&1 | sort
srun -n2 -c3 bash -c "$show" 2>&1 | sort
