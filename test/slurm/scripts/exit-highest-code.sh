#!/bin/bash
#SBATCH --nodes=3
srun bash -c 'codes=(2 9 4); exit "${codes[SLURM_PROCID]}"' 2>&1 | sort
exit "${PIPESTATUS[0]}"
