# shellcheck shell=bash
# The one way in which a pod's share of the work is stopped, whatever the cause. Any process can ask for it here.
# The supervisor alone sends the signals, in task-watch.sh, so each task gets one.
#
# A task has files in this folder, which share a number as their name:
#   .task   "PID HOLDER PMI [JOB URI]", or nothing once it is gone. HOLDER is the process that its launcher knows, and
#           PMI is `-` or what mpi-init.sh needs.
#   .stop   "CAUSE SECONDS" for each request to stop it. The cause is `leaving` if its pod is being stopped,
#           `lead` if the lead is ending the attempt, and `launcher` if the launcher has signalled it or has gone.
muster_tasks=$muster_dir/tasks

# Usage: muster_ask_task_to_stop FILES CAUSE SECONDS. FILES is the path of its files, without an extension.
muster_ask_task_to_stop() {
  echo "$2 $3" >>"$1.stop"
}

# Usage: muster_ask_tasks_to_stop CAUSE SECONDS [JOB]. It applies to all of the pod's tasks, or to those of one job.
muster_ask_tasks_to_stop() {
  local file job
  for file in "$muster_tasks"/*.task; do
    IFS=' ' read -r _ _ _ job _ 2>/dev/null <"$file" || continue
    [[ $3 && $3 != "$job" ]] || muster_ask_task_to_stop "${file%.task}" "$1" "$2"
  done
  muster_ring supervisor
}

muster_has_tasks() {
  local file
  for file in "$muster_tasks"/*.task; do [[ -s $file ]] && return; done
  return 1
}

# Usage: muster_stop_tasks CAUSE SECONDS. Returns when all of the pod's tasks are gone.
muster_stop_tasks() {
  local pauses=0
  # A task that was just starting may have missed the request.
  while muster_has_tasks; do
    ((pauses++ % 40)) || muster_ask_tasks_to_stop "$1" "$2"
    muster_pause 0.05
  done
}

# Removes what the tasks of an attempt have left here, so that the next attempt can start.
muster_forget_tasks() {
  local leftovers=("$muster_tasks"/*)
  [[ ! -e ${leftovers[0]} ]] || rm -f -- "${leftovers[@]}"
}

# Usage: muster_track_work [PID]
# A launcher calls this with the process that its tasks run under, such as a broker, and with nothing once that has ended.
muster_track_work() {
  printf '%s' "${1:+$1$'\n'}" >"$muster_dir/work"
}

# Usage: muster_await_exit PID DEADLINE. The deadline is a value of $SECONDS.
muster_await_exit() {
  while ((SECONDS < $2)) && kill -0 "$1" 2>/dev/null; do muster_pause 0.1; done
}

# Usage: muster_end_launcher SECONDS
# Sends SIGTERM to the tracked process, and kills it with all below it if it outlasts that time. With 0 it kills them
# at once. It fails if there is no such process.
muster_end_launcher() {
  local pid
  read -r pid 2>/dev/null <"$muster_dir/work" || return 1
  if (($1 > 0)); then
    kill -TERM "$pid" 2>/dev/null
    muster_await_exit "$pid" $((SECONDS + $1))
  fi
  kill -0 "$pid" 2>/dev/null && muster_kill_trees "$pid"
  return 0
}

# Ends the share of a worker whose lead has gone. Its tasks would otherwise run beside those of the next attempt.
muster_abandon_work() {
  muster_stop_tasks launcher "${muster[graceSeconds]}"
  muster_end_launcher 0
}
