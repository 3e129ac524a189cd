#!/bin/bash
#SBATCH --output=%A_%a.out
echo out
