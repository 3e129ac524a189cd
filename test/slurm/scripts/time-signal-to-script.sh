#!/bin/bash
#SBATCH --time=1 --signal=B:USR1@58
trap 'echo "the script got USR1"; touch release' USR1
srun bash -c 'trap "echo the task got USR1" USR1; until [[ -e release ]]; do sleep 0.1; done' &
wait
wait
echo "ended in time"
