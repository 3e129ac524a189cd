#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2
# File hosts.txt: "c-1\nc-0\nc-0\nc-1\n"
srun -n3 -m arbitrary -w c-1,c-0,c-1 --label hostname 2>&1 | sort
SLURM_HOSTFILE=hosts.txt srun -m arbitrary --label hostname 2>&1 | sort
