#!/bin/bash
#SBATCH --output=/dev/null
echo lost
echo kept >result.txt
