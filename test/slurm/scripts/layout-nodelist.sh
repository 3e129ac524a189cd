#!/bin/bash
#SBATCH --nodes=3
for options in '-N1 -n1 -w c-1' '-N2 -n2 -w c-[1-2]' '-N2 -n2 --nodelist=c-2,c-0' '-N2 -n2 -w c-2' '-w c-1'; do
  read -ra words <<<"$options"
  echo "$options:"
  srun "${words[@]}" --label hostname 2>&1 | sort
done
