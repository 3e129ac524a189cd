#!/bin/bash
for signal in KILL TERM USR1; do
  srun bash -c "kill -$signal \$\$"
  echo "$signal: $?"
done
