#!/bin/bash
#SBATCH --nodes=2
for task in 0 1; do
  echo "for task $task" | srun --input="$task" --label bash -c 'read -r -t 0.5 line; echo "[$line]"' | sort
done
