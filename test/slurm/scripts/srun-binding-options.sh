#!/bin/bash
#SBATCH --nodes=2
# Whether srun remarks on binding depends on the site.
srun --cpu-bind=none --mpi=none --kill-on-bad-exit=0 hostname 2>/dev/null | sort
srun --unbuffered -N1 -n1 echo unbuffered
