#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=3
cat >programs.conf <<'END'
# Each line has ranks and their command.
0      hostname
1,3-4  echo worker %t offset %o
2      echo 'two  spaces'
*      echo other %t
END
srun --label --multi-prog programs.conf | sort
