#!/bin/bash
#SBATCH --nodes=3 --mem-per-cpu=100
for name in SLURM_{NTASKS,NPROCS,NTASKS_PER_NODE,TASKS_PER_NODE,JOB_CPUS_PER_NODE,MEM_PER_NODE,MEM_PER_CPU}; do
  echo "$name=${!name-unset}"
done
srun bash -c 'echo "$SLURM_PROCID of $SLURM_NTASKS on $SLURMD_NODENAME"' | sort
