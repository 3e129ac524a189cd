#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=2 --cpus-per-task=2 --mem=200
srun -c2 bash -c '
  for name in SLURM_{PROCID,LOCALID,NODEID,GTIDS,NTASKS,NPROCS,NNODES,CPUS_PER_TASK,CPUS_ON_NODE,MEM_PER_NODE} \
    SLURM_{JOB_ID,JOB_NAME,TASKS_PER_NODE,STEPID} SLURM_STEP_{ID,NODELIST,NUM_NODES,NUM_TASKS,TASKS_PER_NODE} SLURMD_NODENAME; do
    echo "$name=${!name-unset}"
  done >"task-$SLURM_PROCID.txt"
  [[ $SLURM_TASK_PID == "$$" ]]'
