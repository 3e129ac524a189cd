#!/bin/bash
# A comment or an empty line does not end the header.

#SBATCH --job-name=kept # --job-name=in-a-comment
##SBATCH --nodes=3
# SBATCH --nodes=3
#sbatch --nodes=3
  #SBATCH --cpus-per-task=3
#SBATCH --output=out.txt#comment
#SBATCH --ntasks=2 --nodes=1
echo "$SLURM_JOB_NAME $SLURM_NNODES $SLURM_NTASKS ${SLURM_CPUS_PER_TASK-unset}"
