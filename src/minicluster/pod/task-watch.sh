# shellcheck shell=bash
# The supervisor's watch over the pod's tasks. It carries out the requests that stop.sh describes, stops tasks whose
# launcher has gone, and notices tasks that wait in MPI_Init. The supervisor does this because it outlives every
# launcher, and because the kernel shows a process's system call only to its ancestors.

# These are by the path of a task's files: when it got the signal, the processes that it had, and the last look at it.
declare -A muster_signalled_at muster_members muster_orphaned_at muster_last_sample
# One process can belong to two tasks, as when a Flux instance runs within a job.
declare -A muster_has_signal
# The launcher's processes that carry the last output of the tasks that were stopped.
declare -A muster_holders
muster_sampled_at=0

# Usage: muster_announce stopping|waiting. It works on the local variables of muster_watch_tasks, as do the next four.
muster_announce() {
  if [[ $job ]]; then
    [[ $1 == waiting || $cause == leaving ]] || return 0
    "$BASH" -p "$muster_files/job-event.sh" "$1" "$job" "$uri" </dev/null &>/dev/null &
  elif [[ $1 == stopping ]]; then
    kill -VTALRM "$holder"
  else
    kill -PROF "$holder"
  fi
} 2>/dev/null

# Sets `cause`, and `seconds` to the shortest time that was asked for. The tasks of a pod that leaves keep all of theirs.
muster_read_requests() {
  local asked_cause asked_seconds
  cause='' seconds=${muster[graceSeconds]}
  while IFS=' ' read -r asked_cause asked_seconds; do
    cause=${cause:-$asked_cause}
    [[ $cause == leaving ]] || ((asked_seconds >= seconds)) || seconds=$asked_seconds
  done <"$files.stop"
}

# Leaves the task's processes in muster_found, and in `members` those of them that are not the runtime's own.
muster_find_members() {
  local member words
  [[ $has_read_processes ]] || muster_read_processes
  has_read_processes=1 members=()
  # shellcheck disable=SC2086
  muster_find_descendants "$pid" ${muster_groups[$pid]} ${muster_members[$files]}
  muster_members[$files]=${muster_found[*]}
  for member in "${muster_found[@]}"; do
    words=()
    [[ ! ${muster[spared]} ]] || while ((${#words[@]} < 3)) && read -r -d '' "words[${#words[@]}]"; do :; done 2>/dev/null <"/proc/$member/cmdline"
    [[ ${muster[spared]} && ${words[*]} =~ ${muster[spared]} ]] || members+=("$member")
  done
}

muster_signal_members() {
  local member
  for member in "${members[@]}"; do
    [[ ${muster_has_signal[$member]} ]] || kill -s "${muster[stopSignal]}" "$member"
    muster_has_signal[$member]=1
  done
  # A process that is stopped would never act on the signal.
  kill -CONT "${members[@]}"
} 2>/dev/null

muster_go_on_stopping() {
  local cause seconds members
  muster_read_requests
  muster_find_members
  if [[ ! ${muster_signalled_at[$files]} ]]; then
    muster_signalled_at[$files]=$SECONDS muster_holders[$holder]=1
    muster_announce stopping
    muster_signal_members
  elif ((${#members[@]} == 0)); then
    : >"$files.task"
    unset 'muster_signalled_at[$files]' 'muster_members[$files]' 'muster_orphaned_at[$files]'
  elif ((seconds == 0 || SECONDS > ${muster_signalled_at[$files]} + seconds)); then
    muster_kill_trees "${members[@]}"
  fi
}

muster_watch_tasks() {
  local file files pid holder pmi job uri sample is_time_to_sample='' has_read_processes=
  ((SECONDS - muster_sampled_at < 3)) || is_time_to_sample=1 muster_sampled_at=$SECONDS
  muster_is_stopping_tasks=
  for file in "$muster_tasks"/*.task; do
    IFS=' ' read -r pid holder pmi job uri 2>/dev/null <"$file" || continue
    files=${file%.task} sample=
    if [[ -e $files.stop ]]; then
      :
    elif [[ $muster_own_cause ]]; then
      muster_ask_task_to_stop "$files" "$muster_own_cause" "${muster[graceSeconds]}"
    elif ! kill -0 "$holder" 2>/dev/null; then
      # A task that has called MPI_Abort gets a moment to exit by itself, so that it can be told from the others.
      ((SECONDS > ${muster_orphaned_at[$files]:=$SECONDS})) && muster_ask_task_to_stop "$files" launcher "${muster[graceSeconds]}"
    elif [[ $is_time_to_sample && $pmi != - ]]; then
      muster_sample_init "$pid" "$pmi"
      [[ $sample && $sample == "${muster_last_sample[$files]}" ]] && muster_announce waiting
      muster_last_sample[$files]=$sample
    fi
    [[ -s $files.stop ]] || continue
    muster_is_stopping_tasks=1
    muster_go_on_stopping
  done
  [[ $muster_is_stopping_tasks ]] || muster_has_signal=()
}

# Whether the launcher is still carrying the output of a task that was stopped, or waiting for other pods' tasks.
muster_has_holders() {
  local holder
  for holder in "${!muster_holders[@]}"; do kill -0 "$holder" 2>/dev/null && return; done
  return 1
}
