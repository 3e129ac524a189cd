#!/bin/bash
srun bash -c 'touch began; sleep 20 && touch finished' >/dev/null 2>&1 &
until [[ -e began ]]; do sleep 0.05; done
echo "leaving the step behind"
