#!/usr/bin/perl
#SBATCH --nodes=2
use strict;
print "$ENV{SLURM_JOB_NAME} on $ENV{SLURM_JOB_NODELIST}\n";
print sort `srun hostname`;
exit 4;
