#!/bin/bash
#SBATCH --job-name=train
#SBATCH --output=%x-%j-%N-%n-%t-%s.out
#SBATCH --error=%J-100%%-%3t.err
echo out
echo err >&2
