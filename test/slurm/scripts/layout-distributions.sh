#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=4
for distribution in block cyclic plane=2 plane=3 cyclic:block; do
  echo "$distribution:"
  srun -m "$distribution" bash -c 'echo "$SLURM_PROCID $(hostname) $SLURM_LOCALID $SLURM_GTIDS"' | sort
done
