#!/bin/bash
srun bash -c 'touch began; sleep 1; touch ended' &
until [[ -e began ]]; do sleep 0.05; done
srun ls ended
wait
