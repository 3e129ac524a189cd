#!/bin/bash
#SBATCH --nodes=2
export TEXT=$'two\nlines "quoted" $plain'
greet() { echo "hello from $(hostname)"; }
export -f greet
srun bash -c greet | sort
srun -N1 -n1 -w c-1 printenv TEXT
ONCE=1 srun -N1 -n1 printenv ONCE
srun -N1 -n1 printf '[%s]\n' 'a b' '' '*' --label
