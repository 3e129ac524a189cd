#!/bin/bash
#SBATCH --nodes=2 --time=1 --signal=USR1@55
trap 'echo "the script got USR1"' USR1
srun perl -e '$SIG{USR1} = sub { print "task $ENV{SLURM_PROCID} got USR1\n"; exit }; sleep 100' | sort
echo "ended in time"
