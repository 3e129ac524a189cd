#!/bin/bash
#SBATCH --nodes=2
srun -N1 -n1 bash -c 'hostname; touch began; until [[ -e release ]]; do sleep 0.05; done' >first.txt &
until [[ -e began ]]; do sleep 0.05; done
srun -N1 -n1 hostname >second.txt
touch release
wait
