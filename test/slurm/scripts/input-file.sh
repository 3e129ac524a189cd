#!/bin/bash
#SBATCH --input=in.txt
# File in.txt: "one\ntwo\nthree\n"
read -r first
echo "the script read $first"
srun sed 's/^/the task read /'
