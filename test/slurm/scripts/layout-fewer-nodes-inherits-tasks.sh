#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2
srun -N1 --label hostname 2>&1 | sort
echo "srun exited with ${PIPESTATUS[0]}"
