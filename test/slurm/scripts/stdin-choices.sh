#!/bin/bash
#SBATCH --nodes=2
# File in.txt: "from the file\n"
for input in none all in.txt; do
  echo "$input:"
  echo "from the pipe" | srun --input="$input" --label cat | sort
done
