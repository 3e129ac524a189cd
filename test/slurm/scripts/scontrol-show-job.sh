#!/bin/bash
#SBATCH --job-name=shown --nodes=2 --ntasks-per-node=2 --cpus-per-task=2 --time=1-02:03:00 --mem=200 --output=log.txt
fields='JobId|JobName|JobState|Restarts|TimeLimit|NodeList|BatchHost|NumNodes|NumCPUs|NumTasks|CPUs/Task|MinMemoryNode'
scontrol show job "$SLURM_JOB_ID" | tr ' ' '\n' | grep -E "^($fields|Command|StdIn|StdOut|StdErr)=" | sed "s|$PWD/||"
scontrol --oneliner show job "$SLURM_JOB_ID" | wc -l
