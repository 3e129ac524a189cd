#!/bin/bash
export A=1 B=2
show='echo "${A-unset} ${B-unset} ${C-unset} $SLURM_PROCID"'
srun --export=NONE /bin/bash -c "$show"
srun --export=A /bin/bash -c "$show"
srun --export=A,C=3 /bin/bash -c "$show"
srun --export=ALL,B=5,C=3 /bin/bash -c "$show"
