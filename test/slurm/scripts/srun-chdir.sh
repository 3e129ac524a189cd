#!/bin/bash
#SBATCH --nodes=2
# File one/in.txt: "in one\n"
# File two/in.txt: "in two\n"
srun --chdir=one cat in.txt
srun -D "$PWD/two" cat in.txt
cd one || exit
srun cat in.txt
