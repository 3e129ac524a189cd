#!/bin/bash
# Submit: COLOUR=red SHAPE=round sbatch --export=COLOUR,SIZE=3 job.sh
echo "script: ${COLOUR-unset} ${SIZE-unset} ${SHAPE-unset} ${SLURM_EXPORT_ENV-unset}"
export LATER=yes
srun /bin/bash -c 'echo "task: ${COLOUR-unset} ${SIZE-unset} ${SHAPE-unset} ${LATER-unset}"'
srun --export=ALL /bin/bash -c 'echo "task with ALL: ${COLOUR-unset} ${SIZE-unset} ${SHAPE-unset} ${LATER-unset}"'
