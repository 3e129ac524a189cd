#!/bin/bash
srun perl -e '$SIG{TERM} = sub { print "got TERM\n"; exit }; open F, ">ready"; sleep 60' 2>errors.txt &
until [[ -e ready ]]; do sleep 0.05; done
kill -TERM $!
wait $!
echo "srun exited with $?"
grep '^srun' errors.txt | sort
rm errors.txt
