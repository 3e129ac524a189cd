#!/bin/bash
# File data.txt: "This file is not executable.\n"
for program in no-such-program ./data.txt; do
  # Only some builds of Slurm put the node's name after "slurmstepd".
  srun "$program" 2>&1 | sed "s|$PWD/||; s/^slurmstepd-c-0/slurmstepd/" | sort
  echo "$program: ${PIPESTATUS[0]}"
done
