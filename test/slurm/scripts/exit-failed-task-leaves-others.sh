#!/bin/bash
#SBATCH --nodes=1 --ntasks=2
srun bash -c '
  if ((SLURM_PROCID == 0)); then touch failing; exit 1; fi
  until [[ -e failing ]]; do sleep 0.05; done
  sleep 0.5
  echo finished >survivor.txt'
echo "srun exited with $?"
