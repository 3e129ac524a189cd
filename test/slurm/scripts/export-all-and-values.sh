#!/bin/bash
#SBATCH --export=ALL,SIZE=3,EQUATION=a=b,EMPTY=
echo "script: ${SIZE-unset} ${EQUATION-unset} [${EMPTY-unset}] ${SLURM_EXPORT_ENV-unset}"
export LATER=yes SIZE=4
srun bash -c 'echo "task: $SIZE $EQUATION ${LATER-unset}"'
