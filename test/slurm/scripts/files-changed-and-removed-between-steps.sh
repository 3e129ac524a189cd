#!/bin/bash
#SBATCH --nodes=2
# File state.txt: "first\n"
touch temporary.txt
srun -N1 -n1 -w c-1 bash -c 'echo second >>state.txt; rm temporary.txt; mkdir -p deep/er; echo made >deep/er/new.txt'
echo third >>state.txt
srun -N1 -n1 -w c-1 cat state.txt
rm deep/er/new.txt
srun --label bash -c 'echo *.txt deep/er/*' | sort
