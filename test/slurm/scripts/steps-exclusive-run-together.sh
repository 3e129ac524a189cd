#!/bin/bash
#SBATCH --nodes=1 --ntasks=2 --cpus-per-task=2
# Each step ends only when it has seen the other begin.
meet='touch "$1"; until [[ -e $2 ]]; do sleep 0.05; done'
srun --exclusive -n1 -c2 bash -c "$meet" - a b &
srun --exclusive -n1 -c2 bash -c "$meet" - b a &
wait
echo "both ended"
