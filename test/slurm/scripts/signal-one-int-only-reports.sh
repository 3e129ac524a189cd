#!/bin/bash
srun bash -c 'touch ready; until [[ -e release ]]; do sleep 0.05; done; echo finished' 2>errors.txt &
until [[ -e ready ]]; do sleep 0.05; done
sleep 0.3
kill -INT $!
sleep 0.3
touch release
wait $!
echo "srun exited with $?"
