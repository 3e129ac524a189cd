#!/bin/bash
#SBATCH --nodes=2
for options in -n3 -N3 '-n2 -c2' '-N1 -n2' '-N1 -n1 -w c-3' '-N1 -n1 -r2'; do
  read -ra words <<<"$options"
  echo "$options:"
  srun "${words[@]}" true
  echo "srun exited with $?"
done
