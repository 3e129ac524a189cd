#!/bin/bash
#SBATCH --nodes=2
seq 5 | srun -N1 -n1 -w c-1 tac | sed 's/^/line /'
count=$(srun hostname | wc -l)
echo "$count hosts"
