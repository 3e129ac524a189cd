#!/bin/bash
# Submit: COLOUR=red sbatch job.sh
#SBATCH --export=NONE
echo "script: ${COLOUR-unset} $SLURM_EXPORT_ENV"
export LATER=yes
srun /bin/bash -c 'echo "task $SLURM_PROCID: ${LATER-unset}"'
unset SLURM_EXPORT_ENV
srun /bin/bash -c 'echo "task $SLURM_PROCID: ${LATER-unset}"'
