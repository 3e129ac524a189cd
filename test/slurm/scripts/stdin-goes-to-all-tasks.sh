#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2
printf 'one\ntwo\n' | srun --label cat | sort
seq 50000 | srun --label cksum | sort
