#!/bin/bash
#SBATCH --nodes=3
scontrol show hostnames
head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
echo "the head is $head"
scontrol show hostname "$SLURM_NODELIST" | perl -lne 'print "$_ resolves" if gethostbyname $_'
