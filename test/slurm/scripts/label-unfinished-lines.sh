#!/bin/bash
srun --label printf 'one\n\ntwo'
echo "|"
srun printf 'one\ntwo'
echo "|"
srun --label bash -c 'printf "in "; sleep 0.2; echo parts'
srun --label bash -c 'echo "to standard error" >&2' 2>errors.txt
