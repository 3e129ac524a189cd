#!/bin/bash
#SBATCH --nodes=1 --ntasks=2
srun -n1 bash -c 'touch began; sleep 1; touch ended' &
until [[ -e began ]]; do sleep 0.05; done
srun -n1 --quiet ls ended
wait
