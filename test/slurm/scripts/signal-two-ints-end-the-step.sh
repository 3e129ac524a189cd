#!/bin/bash
srun perl -e '$SIG{INT} = "DEFAULT"; open F, ">ready"; sleep 60' 2>/dev/null &
until [[ -e ready ]]; do sleep 0.05; done
kill -INT $!
sleep 0.3
kill -INT $!
wait $!
echo "srun exited with $?"
