#!/bin/bash
# A task that notes all that it does in the file /shared/ID, which marks.ts reads. It runs until it gets an order.
# Usage: marking-task.sh ID [PROGRAM...]. The program runs just before the task finishes.
marks=/shared/$1
attempt=$LEAD_TOKEN/$MUSTER_ATTEMPT

mark() {
  echo "$attempt $MUSTER_TASK $MUSTER_POD_NAME $MUSTER_NODE_NAME $1" >>"$marks"
}

obey() {
  case $1 in
  finish) "${@:2}" && mark finish && exit 0 ;;
  exit) mark exit && exit 3 ;;
  crash) mark crash && ulimit -c 0 && kill -SEGV $$ ;;
  # The ulimit protects a host that enforces no limit.
  memory) mark memory && ulimit -v 1000000 && exec tail /dev/zero ;;
  fill)
    [[ $is_full ]] && return
    head -c 64M /dev/zero 2>/dev/null >"$(echo /mnt/*)/filler" || { is_full=1 && mark fill; }
    ;;
  esac
}

exec {never}<> <(:)
trap 'mark signal; is_signalled=1' TERM
printf %s "$TEXT" >"$marks.text"
mark start
for ((tick = 0; ; tick++)); do
  if ((tick < 3 || tick % 10 == 0)); then
    echo "$attempt $MUSTER_TASK $((++line))"
    mark print
  fi
  mark tick
  read -r -t 1 -u "$never"
  if [[ $is_signalled ]]; then
    # Like a program with checkpoints, it takes a while to save its state, and then exits with 0.
    sleep 2
    mark save
    exit 0
  fi
  read -r order task 2>/dev/null <"$marks.order" || continue
  [[ $task && $task != "$MUSTER_TASK" ]] || obey "$order" "${@:2}"
done
