#!/bin/bash
#SBATCH --nodes=1 --ntasks=2
srun bash -c '
  trap "echo task $SLURM_PROCID got USR1; exit" USR1
  touch "ready-$SLURM_PROCID"
  while :; do sleep 0.05; done 2>/dev/null' >tasks.txt &
until [[ -e ready-0 && -e ready-1 ]]; do sleep 0.05; done
kill -USR1 $!
wait $!
echo "srun exited with $?"
sort -o tasks.txt tasks.txt
