#!/bin/bash
srun bash -c 'touch first; until [[ -e second ]]; do sleep 0.05; done' &
until [[ -e first ]]; do sleep 0.05; done
srun --overlap touch second
wait
echo "both ended"
