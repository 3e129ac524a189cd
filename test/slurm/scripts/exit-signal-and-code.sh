#!/bin/bash
#SBATCH --nodes=2
for code in 3 200; do
  srun bash -c "((SLURM_PROCID == 0)) && exit $code; kill -KILL \$\$" 2>&1 | sort
  echo "with $code: ${PIPESTATUS[0]}"
done
