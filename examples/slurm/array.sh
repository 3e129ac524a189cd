#!/bin/bash
#SBATCH --job-name=primes
#SBATCH --array=1-20%6
#SBATCH --time=5
#SBATCH --output=logs/%A_%a.out

# Counts the primes in twenty ranges of numbers, six at a time:
#   muster sbatch --sandbox --wait --image localhost/muster/mpi:dev array.sh
last=$((SLURM_ARRAY_TASK_ID * 1000))
mkdir -p counts
seq $((last - 999)) "$last" | srun factor | awk 'NF == 2' | wc -l >"counts/$SLURM_ARRAY_TASK_ID"
echo "counted up to $last"
