#!/bin/bash
#SBATCH --nodes=2
# File in-0.txt: "for task 0\n"
# File in-1.txt: "for task 1\n"
# Slurm may report an I/O error if such a task ends at once.
srun --input=in-%t.txt --label bash -c 'cat; sleep 0.5' | sort
