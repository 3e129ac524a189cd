#!/bin/bash
#SBATCH --nodes=3
srun -n1 hostname
srun -n2 --label hostname | sort
srun -N3 -n2 --label hostname | sort
