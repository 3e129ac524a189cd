#!/bin/bash
#SBATCH --nodes=3
srun -N2 -n2 -x c-0 --label hostname | sort
srun -N1 -n1 --exclude='c-[0-1]' hostname
