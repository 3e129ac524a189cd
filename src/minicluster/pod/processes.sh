# shellcheck shell=bash
# Finds the processes that belong to a task, from one reading of /proc.

declare -A muster_children muster_groups muster_living

muster_read_processes() {
  local file stat pid IFS=' '
  muster_children=() muster_groups=() muster_living=()
  for file in /proc/[0-9]*/stat; do
    read -r stat 2>/dev/null <"$file" || continue
    pid=${stat%% *}
    # shellcheck disable=SC2086 # The state, the parent and the group follow the name, which may hold any character.
    set -- ${stat##*) }
    [[ $1 == Z ]] && continue
    muster_living[$pid]=1 muster_children[$2]+=" $pid" muster_groups[$3]+=" $pid"
  done
}

# Usage: muster_find_descendants PID... Leaves those that are alive, and all below them, in muster_found.
muster_find_descendants() {
  local pid IFS=' '
  local -A is_found=()
  muster_found=()
  while (($# > 0)); do
    pid=$1
    shift
    [[ ${muster_living[$pid]} && ! ${is_found[$pid]} ]] || continue
    is_found[$pid]=1
    muster_found+=("$pid")
    # shellcheck disable=SC2086
    set -- "$@" ${muster_children[$pid]}
  done
}

# Kills processes and all below them. They are frozen first, so that none can start another while they are found.
muster_kill_trees() {
  local before=-1
  muster_found=("$@")
  until ((${#muster_found[@]} == before || ${#muster_found[@]} == 0)); do
    before=${#muster_found[@]}
    kill -STOP "${muster_found[@]}"
    muster_read_processes
    muster_find_descendants "${muster_found[@]}"
  done
  ((${#muster_found[@]} == 0)) || kill -KILL "${muster_found[@]}"
} 2>/dev/null
