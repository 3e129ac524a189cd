#!/bin/bash
set -e
srun bash -c 'exit 7'
echo "not reached"
