#!/bin/bash
#SBATCH --nodes=3 --ntasks-per-node=3
for options in -n3 -n4 -n5 -n7 '-N2 -n2' '-N2 -n3' '-N2 -n5'; do
  read -ra words <<<"$options"
  echo "$options:"
  srun "${words[@]}" --label hostname 2>&1 | sort
done
