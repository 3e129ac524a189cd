#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --time=00:10:00
#SBATCH --output=train.out

# Trains one model on three nodes. In a sandbox that was booted with `--with torch`:
#   muster sbatch --sandbox --oversubscribe --wait --image localhost/muster/torch:dev torchrun.sh
head_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)

srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 1 \
  --rdzv-id "$SLURM_JOB_ID" --rdzv-backend c10d --rdzv-endpoint "$head_node:29500" train.py
