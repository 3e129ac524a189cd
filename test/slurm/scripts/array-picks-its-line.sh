#!/bin/bash
#SBATCH --array=1-3 --output=/dev/null
# File inputs.txt: "alpha\nbeta\ngamma\n"
word=$(sed -n "${SLURM_ARRAY_TASK_ID}p" inputs.txt)
srun --output=result-%a.txt bash -c 'echo "$SLURM_ARRAY_TASK_ID ${1^^}"' - "$word"
