#!/bin/bash
#SBATCH --nodes=1 --ntasks=2
for item in 1 2 3 4 5; do
  srun --exact --quiet -n1 bash -c 'echo 1 >>changes; sleep 0.2; echo -1 >>changes; echo "item $1"' - "$item" >"item-$item.txt" &
done
wait
awk '(running += $1) > 2 { print "more than two ran at once" } END { print NR / 2, "steps ran" }' changes
rm changes
