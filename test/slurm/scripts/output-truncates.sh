#!/bin/bash
#SBATCH --output=log.txt
# File log.txt: "an older and longer line\n"
echo new
