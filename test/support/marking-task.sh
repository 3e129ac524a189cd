#!/bin/bash
# A task that notes all that it does in the file /shared/ID, which marks.ts reads. It runs until it gets an order.
# Usage: marking-task.sh ID [PROGRAM...]. The program runs just before the task finishes.
# With WRITES_FILES set, it keeps a checkpoint and a result in runs/ID, and notes each version in /shared/ID.files.
marks=/shared/$1
files=runs/$1
attempt=$LEAD_TOKEN/$MUSTER_ATTEMPT

mark() {
  echo "$attempt $MUSTER_TASK $MUSTER_POD_NAME $MUSTER_NODE_NAME $1" >>"$marks"
}

# Usage: mark_file VERB FILE VERSION
mark_file() {
  echo "${EPOCHREALTIME/,/.} $attempt $MUSTER_POD_NAME $MUSTER_NODE_NAME $*" >>"$marks.files"
}

# Usage: write_file VERB NAME. A whole file names its version twice. It is rewritten in place, and is torn for a while.
write_file() {
  [[ $WRITES_FILES ]] || return 0
  local file=$2-$MUSTER_TASK version=$attempt/$((++writes))
  mark_file "$1" "$file" "$version"
  {
    echo "$version"
    read -r -t 0.2 -u "$never"
    echo "$version"
  } >"$files/$file"
}

# Notes the checkpoints that the task starts from, and removes the result of an earlier attempt.
find_files() {
  local path lines version
  mkdir -p "$files"
  [[ -e $files/state-$MUSTER_TASK ]] || mark_file found "state-$MUSTER_TASK" none
  for path in "$files"/state-*; do
    [[ -e $path ]] || continue
    mapfile -t lines <"$path"
    [[ ${#lines[@]} == 2 && ${lines[0]} == "${lines[1]}" ]] && version=${lines[0]} || version=torn
    mark_file found "${path##*/}" "$version"
  done
  mark_file removed "result-$MUSTER_TASK" none
  rm -f "$files/result-$MUSTER_TASK"
}

obey() {
  case $1 in
  finish) "${@:2}" && write_file wrote result && mark finish && exit 0 ;;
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
[[ $WRITES_FILES ]] && find_files
for ((tick = 0; ; tick++)); do
  if ((tick < 3 || tick % 10 == 0)); then
    echo "$attempt $MUSTER_TASK $((++line))"
    mark print
  fi
  mark tick
  write_file wrote state
  read -r -t 1 -u "$never"
  if [[ $is_signalled ]]; then
    # Like a program with checkpoints, it takes a while to save its state, and then exits with 0.
    sleep 2
    write_file saved state
    mark save
    exit 0
  fi
  read -r order task 2>/dev/null <"$marks.order" || continue
  [[ $task && $task != "$MUSTER_TASK" ]] || obey "$order" "${@:2}"
done
