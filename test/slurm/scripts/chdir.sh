#!/bin/bash
#SBATCH --chdir=work --output=log.txt
# File work/in.txt: "inside\n"
cat in.txt
srun cat in.txt
echo "${PWD#"$SLURM_SUBMIT_DIR"}"
