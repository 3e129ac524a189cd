#!/bin/bash
#SBATCH --error=logs/errors.txt
# File logs/keep.txt: "The folder must exist.\n"
echo out
echo err >&2
srun bash -c 'echo task out; echo task err >&2'
