# shellcheck shell=bash
# The one way in which a pod's share of the work is stopped, whatever the cause: the pod is being deleted, its lead
# has gone, or the cluster must start afresh.

# Usage: muster_track_work [PID]
# A launcher calls this with the process that its tasks run under, such as a broker, and with nothing once that has ended.
muster_track_work() {
  printf '%s' "${1:+$1$'\n'}" >"$muster_dir/work"
}

# Kills a process and all below it. Each is frozen first, so that it cannot start another while its children are found.
muster_kill_tree() {
  local file stat parent
  kill -STOP "$1" 2>/dev/null || return 0
  for file in /proc/[0-9]*/stat; do
    read -r stat 2>/dev/null <"$file" || continue
    parent=${stat##*) ? }
    [[ ${parent%% *} == "$1" ]] && muster_kill_tree "${stat%% *}"
  done
  kill -KILL "$1" 2>/dev/null
}

# Usage: muster_await_exit PID DEADLINE. The deadline is a value of $SECONDS.
muster_await_exit() {
  while ((SECONDS < $2)) && kill -0 "$1" 2>/dev/null; do muster_pause 0.1; done
}

# Usage: muster_stop_work SECONDS
# Sends SIGTERM to the tracked process, and kills it with all its tasks if it outlasts that time. With 0 it kills them
# at once. Tasks would otherwise outlive their broker or proxy, and run beside those of the next attempt.
# It fails if no work is running.
muster_stop_work() {
  local pid
  read -r pid 2>/dev/null <"$muster_dir/work" || return 1
  if (($1 > 0)); then
    kill -TERM "$pid" 2>/dev/null
    muster_await_exit "$pid" $((SECONDS + $1))
  fi
  muster_kill_tree "$pid"
  return 0
}
