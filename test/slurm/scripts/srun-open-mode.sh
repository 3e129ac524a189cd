#!/bin/bash
srun -o truncated.txt echo first
srun -o truncated.txt echo second
srun -o appended.txt --open-mode=append echo first
srun -o appended.txt --open-mode=append echo second
