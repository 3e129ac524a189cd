#!/bin/bash
#SBATCH --output='plain\\-%j.out'
echo out
