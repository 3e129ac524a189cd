#!/bin/bash
#SBATCH --nodes=3
echo 10 >base.txt
srun bash -c 'echo $(($(<base.txt) + SLURM_PROCID)) >"part-$SLURM_PROCID.txt"'
srun -N1 -n1 -w c-2 bash -c 'cat part-*.txt >joined.txt'
srun -N1 -n1 -w c-1 awk '{ sum += $1 } END { print sum }' joined.txt
cat joined.txt
