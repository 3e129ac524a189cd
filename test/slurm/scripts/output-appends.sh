#!/bin/bash
#SBATCH --output=log.txt --open-mode=append
# File log.txt: "old\n"
echo new
