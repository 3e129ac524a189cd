#!/bin/bash
for list in 'n[08-11]' 'gpu[1,3-4],login' 'r[1-2]n[01-02]' 'b,a,b' 'n[9-10]' 'n[3-1]'; do
  echo "$list:"
  scontrol show hostnames "$list"
  echo "scontrol exited with $?"
done
