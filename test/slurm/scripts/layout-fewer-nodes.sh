#!/bin/bash
#SBATCH --nodes=3
srun -N2 --label hostname | sort
srun -N1 hostname
