#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2
srun --output=task-%2t-%N-%n.out --error=task-%t.err bash -c 'echo "out $SLURM_PROCID"; echo "err $SLURM_PROCID" >&2'
