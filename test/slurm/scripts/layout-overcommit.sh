#!/bin/bash
#SBATCH --nodes=2
srun -n5 --overcommit --label hostname | sort
srun -N1 -n3 -O --label hostname | sort
