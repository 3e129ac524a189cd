#!/bin/bash
#SBATCH --nodes=2
srun --output=%N.out hostname
srun --output=node-%n.out --label hostname
