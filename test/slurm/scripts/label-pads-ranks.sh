#!/bin/bash
#SBATCH --nodes=3 --ntasks-per-node=4
srun --label echo twelve | sort
srun -l -n10 echo ten | sort
