#!/bin/bash
# File list.txt: "one\ntwo\n"
while read -r word; do
  srun bash -c 'sleep 0.3; echo "plain $1"' - "$word"
done <list.txt
while read -r word; do
  srun echo "redirected $word" </dev/null
done <list.txt
while read -r word; do
  srun --input=none echo "none $word"
done <list.txt
