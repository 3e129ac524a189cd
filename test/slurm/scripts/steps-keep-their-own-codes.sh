#!/bin/bash
#SBATCH --nodes=2
srun -N1 -n1 -w c-0 bash -c 'exit 3' 2>first.txt &
first=$!
srun -N1 -n1 -w c-1 bash -c 'exit 5' 2>second.txt &
second=$!
wait "$first"
echo "first: $?"
wait "$second"
echo "second: $?"
