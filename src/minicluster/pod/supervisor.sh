#!/bin/bash
# The main container's first process. It starts entry.sh, watches the pod's tasks, stops them when the pod is told to
# stop, and turns the pod's last state into an exit code. No hook runs in this shell, so the code keeps its meaning
# whatever they do: 0 is success, 75 asks for a new pod, and any other is a final failure.
muster_is_told_to_stop=
trap 'muster_is_told_to_stop=1; [[ ! $muster_bell ]] || muster_ring supervisor' TERM INT

muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/mpi-init.sh"
source "$muster_files/task-watch.sh"
source "$muster_files/exit.sh"
source "$muster_files/results.sh"

# A wait that only the pod's grace period ends.
muster_until_killed=86400

# Usage: watch_while SECONDS CONDITION. Watches the tasks for as long as the condition holds, but no longer than that.
watch_while() {
  local deadline=$((SECONDS + $1))
  muster_watch_tasks
  while ((SECONDS < deadline)) && "$2"; do
    if [[ $muster_is_stopping_tasks || $muster_own_cause ]]; then
      muster_await_ring "$muster_bell" 0.1
    else
      muster_await_ring "$muster_bell" 1
    fi
    muster_watch_tasks
  done
}

is_entry_running() {
  [[ ! -e $muster_dir/entry-ended ]] && kill -0 "$muster_entry" 2>/dev/null
}

# Without word from the operator, the lead counts from its own start, which is later than the Job's.
has_deadline_passed() {
  local deadline now
  muster_is_lead || return 1
  muster_read_annotation deadline deadline '^[1-9][0-9]{0,11}$'
  printf -v now '%(%s)T' -1
  [[ $deadline || ! ${muster[deadlineSeconds]} ]] || deadline=$((now - SECONDS + ${muster[deadlineSeconds]}))
  [[ $deadline ]] && ((now >= deadline)) && ! muster_has_work_ended
}

has_time_limit_passed() {
  local began now
  [[ ${muster[timeLimit]} && -s $muster_dir/attempt ]] && read -r began 2>/dev/null <"$muster_dir/attempt-began" || return 1
  printf -v now '%(%s)T' -1
  ((now > began + ${muster[timeLimit]})) && ! muster_has_work_ended
}

# Sets muster_own_failure to a reason and a message, if the supervisor must fail the work.
can_go_on() {
  if [[ $muster_collector ]] && ! kill -0 "$muster_collector" 2>/dev/null; then
    muster_own_failure=(OutcomeUnknown "the process that collects the work's output and exit codes was killed")
  elif has_time_limit_passed; then
    muster_own_failure=(DeadlineExceeded "$(describe_activity)")
    muster_report timeLimit "${muster[timeLimit]}"
  elif has_deadline_passed; then
    muster_own_failure=(DeadlineExceeded "$(describe_activity)")
  fi
  [[ ! $muster_is_told_to_stop && ! ${muster_own_failure[0]} ]] && is_entry_running
}

describe_activity() {
  if muster_is_in hook; then
    echo "the $muster_hook hook was still running"
  elif [[ ${muster[mode]} == interactive && -s $muster_dir/attempt ]]; then
    echo "the cluster was up"
  elif [[ -s $muster_dir/attempt ]]; then
    echo "the work was still running"
  else
    echo "the lead was waiting for the other pods to join"
  fi
}

is_work_stopping() {
  muster_has_tasks || muster_has_holders || { [[ -s $muster_dir/attempt ]] && is_entry_running; }
}

# Returns when the container should exit.
stop_pod() {
  local seconds=0
  muster_is_lead && seconds=${muster[stopSeconds]}
  muster_event stop
  if ! muster_has_work_ended; then
    muster_own_cause=leaving
    : >"$muster_dir/leaving"
    # The other pods' tasks get the signal a moment later than these.
    watch_while $((${muster[graceSeconds]} + 5)) is_work_stopping
    # A launcher may have something to save once its work has stopped, such as Flux's archive.
    muster_end_launcher "$seconds" && watch_while "$seconds" is_entry_running
  elif muster_is_lead; then
    # The work has its result, so the launcher's shutdown and the post hook may use the whole grace period.
    ((seconds == 0)) || muster_end_launcher "$muster_until_killed" &
    watch_while "$muster_until_killed" is_entry_running
  else
    until muster_is_in finished; do muster_pause 0.1; done
  fi
}

# Job control gives the collector a process group of its own, which a hook's `kill 0` does not reach.
# It starts none of the user's programs, so it does without their variables, whose names might be its own.
start_collector() {
  # A pipe that nobody has open loses its contents, and a hook can fail before the collector has opened this one.
  exec {muster_kept_pipe}<>"$muster_collector_pipe"
  set -m
  env -i PATH="$PATH" HOME="$HOME" JOB_COMPLETION_INDEX="$muster_index" "$BASH" -p "$muster_files/collector.sh" &
  muster_collector=$!
  set +m
}

start_entry() {
  (
    trap - INT QUIT
    exec {muster_bell}<&-
    [[ ! $muster_collector ]] || exec {muster_kept_pipe}<&-
    if [[ $muster_collector && ${muster[mode]} != interactive ]]; then exec 1<>"$muster_collector_pipe" 2>&1; fi
    "$BASH" "$muster_files/entry.sh"
    muster_status=$?
    : >"$muster_dir/entry-ended"
    muster_ring supervisor
    exit "$muster_status"
  ) <&0 &
  muster_entry=$!
}

muster_check_owner || exit 1
mkdir -p "$muster_tasks" && : >"$muster_dir/events" && : >"$muster_dir/report" || exit 1
mkfifo "$muster_collector_pipe" "$muster_dir"/{never,orders,verdict-given,supervisor.bell,collector.bell} || exit 1
# The terminal would end each line of the log with a carriage return, and pass it on line by line.
stty -opost 2>/dev/null
muster_is_lead && start_collector
exec {muster_bell}<>"$muster_dir/supervisor.bell"
start_entry

while can_go_on; do watch_while "$muster_until_killed" can_go_on; done
# Kubernetes signals only this process. A signal that ends the entrypoint too came from within, as from `kill 0`.
[[ ! $muster_is_told_to_stop ]] || { muster_pause 0.1 && kill -0 "$muster_entry" 2>/dev/null; } ||
  [[ -e $muster_dir/entry-ended ]] || muster_is_told_to_stop=
[[ ! ${muster_own_failure[0]} ]] || muster_report reason "${muster_own_failure[0]}" message "${muster_own_failure[1]}"
[[ ! $muster_is_told_to_stop && ! ${muster_own_failure[0]} ]] || stop_pod
[[ ! ${muster_own_failure[0]} ]] || muster_event fail
if ! is_entry_running; then
  wait "$muster_entry" 2>/dev/null
  muster_status=$?
fi
# Tasks that have outlived their launcher get their time too.
muster_has_work_ended || muster_own_cause=${muster_own_cause:-launcher}
[[ $muster_own_cause != launcher ]] || watch_while $((${muster[graceSeconds]} + 3)) muster_has_tasks
await_download
exit_by_state
