#!/bin/bash
srun
echo "no command: $?"
srun --no-such-option true
echo "unknown option: $?"
srun -n many true
echo "bad number: $?"
