#!/bin/bash
#SBATCH --nodes=3 --ntasks-per-node=2
hostname
[[ $PWD == "$SLURM_SUBMIT_DIR" ]] && echo "in the submit directory"
