# shellcheck shell=bash
# Runs the work, again where a pod was lost or the spec asks for it, and records how it ended.
# The script that calls muster_run_attempts defines these functions:
#   muster_await_pods             Returns when the next attempt can start.
#   muster_start_tasks            Runs every task under task.sh, and returns the launcher's exit code.
#   muster_signal_tasks           Asks every pod to stop its tasks, with their full time.
#   muster_abort_tasks            Makes muster_start_tasks return, whatever is still running.
#   muster_was_pod_lost           Whether the runtime has evidence that this attempt lost a pod.
#   muster_settle ARGUMENT...     Runs settle.sh with these arguments in every pod.
#   muster_ask_launcher           After a failure, may set muster_note to the launcher's own explanation.
#   muster_list_unused_pods       Prints the ranks in which the user's own launcher started nothing.
# Any of them may set muster_is_last_attempt, to rule out a retry.

declare -A muster_verdict

# Usage: muster_follow_orders FD. The orders come from judge.sh.
muster_follow_orders() {
  local order
  while read -r -u "$1" order; do
    if [[ $order == signal ]]; then muster_signal_tasks & else muster_abort_tasks & fi
  done
} </dev/null &>/dev/null

# Fills muster_verdict, whose fields verdict.sh lists.
muster_ask_for_verdict() {
  local muster_answer
  exec {muster_answer}<>"$muster_dir/verdict-given"
  muster_tell_collector verdict
  read -r -u "$muster_answer" _
  exec {muster_answer}<&-
  muster_verdict=()
  # shellcheck source=/dev/null
  source "$muster_dir/verdict"
}

# Each attempt starts with the outputs that the hooks wrote, and with none of an earlier attempt's.
muster_reset_outputs() {
  local muster_file=$muster_dir/outputs
  if ((muster_attempts == 1)); then
    [[ ! -f $muster_file ]] || muster_outputs_of_hooks=$(<"$muster_file")
  elif [[ -f $muster_file ]]; then
    printf '%s\n' "$muster_outputs_of_hooks" >"$muster_file"
  fi
}

# Leaves the launcher's exit code in muster_code.
muster_run_attempt() {
  local muster_orders muster_follower muster_earlier
  muster_read_annotation muster_earlier earlier-attempts '^(0|[1-9][0-9]{0,8})$'
  export MUSTER_ATTEMPT=$((muster_earlier + muster_attempts))
  muster_note=
  exec {muster_orders}<>"$muster_dir/orders"
  muster_follow_orders "$muster_orders" &
  muster_follower=$!
  exec {muster_orders}<&-
  muster_reset_outputs
  printf '%(%s)T\n' -1 >"$muster_dir/attempt-began"
  echo "$muster_attempts" >"$muster_dir/attempt"
  muster_tell_collector begin "$muster_attempts"
  muster_start_tasks
  muster_code=$?
  muster_ask_for_verdict
  kill "$muster_follower" 2>/dev/null
  wait "$muster_follower" 2>/dev/null
}

# Stops what is left of an attempt that did not succeed, and gathers its last news. Sets muster_is_lost.
# It leaves muster_code at 0 only if that news shows a success after all.
muster_settle_attempt() {
  local muster_seconds=5 muster_action=resend
  [[ ${muster_verdict[isComplete]} ]] && muster_action=clear
  muster_is_lost=
  # While this file has a line, a supervisor that is stopping the pod leaves the launcher alone.
  muster_is_in stopping || { : >"$muster_dir/attempt" && muster_ask_launcher; }
  if [[ ${muster_verdict[outcome]} == lost ]] || muster_is_in stopping; then
    muster_is_lost=1
  elif [[ ${muster_verdict[mayBeLost]} && ${muster_verdict[outcome]} != stall ]]; then
    muster_tell_collector await
    muster_was_pod_lost && muster_is_lost=1
  fi
  [[ $muster_is_lost || ${muster_verdict[outcome]} == stall ]] && muster_seconds=${muster[graceSeconds]}
  [[ ! $muster_is_lost ]] || muster_tell_collector await
  muster_settle "$muster_action" "$muster_seconds"
  : >"$muster_dir/attempt"
  muster_ask_for_verdict
  # A launcher can end before its tasks' last news has arrived.
  [[ ${muster_verdict[outcome]} == success ]] && ((muster_code == 0)) && return
  # The news that was sent again can show that no task was lost after all.
  [[ ${muster_verdict[outcome]} == lost || ${muster_verdict[mayBeLost]} ]] || muster_is_lost=
  [[ ${muster_verdict[outcome]} != lost ]] || muster_is_lost=1
  muster_code=${muster_verdict[code]:-$muster_code}
  # Work that was stopped may well save its state and exit with 0. That is not a success.
  ((muster_code != 0)) || muster_code=1
}

muster_has_succeeded() {
  muster_has_work_ended && muster_code=0 && return
  ((muster_code == 0)) && muster_is_in running || return 1
  [[ ${muster_verdict[outcome]} == success || (${muster_verdict[outcome]} == none && ! ${muster_verdict[message]}) ]]
}

muster_report_failure() {
  local muster_message=${muster_verdict[message]}
  [[ ! $muster_note ]] || muster_message+=${muster_message:+; }$muster_note
  muster_has_reported message || muster_report message "$muster_message"
  if [[ ${muster_verdict[outcome]} == none && ${muster_verdict[message]} && ! $muster_is_lost ]]; then
    muster_verdict[reason]=OutcomeUnknown
  fi
  muster_has_reported reason || muster_report reason "${muster_verdict[reason]}"
  muster_report_task
}

muster_report_task() {
  muster_report task "${muster_verdict[task]}" pod "${muster_verdict[pod]}" node "${muster_verdict[node]}"
  muster_report taskExitCode "${muster_verdict[taskCode]}" signal "${muster_verdict[signal]}" output "${muster_verdict[output]}"
}

muster_warn_of_unused_pods() {
  local muster_ranks muster_more=
  [[ ! ${muster[quiet]} ]] || return 0
  mapfile -t muster_ranks < <(muster_list_unused_pods)
  ((${#muster_ranks[@]} > 0)) || return 0
  ((${#muster_ranks[@]} == 1)) || muster_more=" or $((${#muster_ranks[@]} - 1)) more"
  muster_send say - 0 "warning: the launcher started no task in pod ${muster[name]}-${muster_ranks[0]}$muster_more; only mpirun, mpiexec or flux run reaches the other pods" \
    1<>"$muster_collector_pipe"
}

# Whether this attempt lost a worker, and no other attempt may follow.
muster_is_final_loss() {
  [[ $muster_is_lost ]] && { ((muster_losses >= ${muster[backoffLimit]})) || [[ ${muster[whyLossIsFinal]} ]]; }
}

# A suspension stops every pod, but each kubelet acts in its own time, and a worker that goes first looks lost.
# So the lead waits five seconds for its own signal before it fails the work for a loss.
muster_await_own_stop() {
  local tenths
  for ((tenths = 0; tenths < 50; tenths++)); do
    muster_is_in running || return 0
    muster_pause 0.1
  done
}

# Runs attempts until the work's result is final, reports that result, and leaves it in muster_code.
# This fails if the pod is being stopped, since the work then has no result.
muster_run_attempts() {
  local muster_attempts=0 muster_failures=0 muster_losses=0 muster_began muster_is_lost muster_outputs_of_hooks
  while muster_await_pods && muster_is_in running; do
    : "${muster_began:=$(muster_now_ms)}"
    muster_report attempts $((++muster_attempts)) began "$muster_began"
    muster_run_attempt
    if ! muster_has_succeeded; then
      muster_settle_attempt
      muster_is_final_loss && muster_await_own_stop
      muster_is_in running || return 1
    fi
    if ((muster_code != 0)); then
      muster_should_run_again && continue
      muster_report_failure
    fi
    : >"$muster_dir/attempt"
    muster_end_work "$muster_code" || return 1
    muster_print_time fluxsubmit "$muster_began"
    [[ ${muster[mode]} != launcher ]] || ((muster_code != 0 || ${muster[size]} == 1)) || muster_warn_of_unused_pods
    return 0
  done
  return 1
}

# It counts the failure, in the variables of muster_run_attempts.
muster_should_run_again() {
  local muster_ending
  if [[ ! $muster_is_lost ]]; then
    [[ ! $muster_is_last_attempt && ${muster_verdict[outcome]} != stall ]] && ((++muster_failures <= ${muster[retries]})) || return 1
    muster_ending=${muster_verdict[message]:-the work $(muster_describe_exit "$muster_code")}
    muster_say "$muster_ending; retry $muster_failures of ${muster[retries]}"
  elif ((++muster_losses > ${muster[backoffLimit]})); then
    muster_report reason BackoffLimitExceeded message "a worker was lost during the work, and backoffLimit is ${muster[backoffLimit]}"
    return 1
  elif [[ ${muster[whyLossIsFinal]} ]]; then
    muster_report message "a worker was lost, and ${muster[whyLossIsFinal]}"
    return 1
  else
    muster_say "a worker was lost; running the work again once it is back"
  fi
}

# Usage: muster_relay_posts FILE
# Prints what finish.sh printed on the workers, whose pods are about to be deleted. A failed post hook fails work
# that had succeeded.
muster_relay_posts() {
  local failure
  cat "$1"
  failure=$(sed -n 's/^muster: //p' "$1" | head -n 1)
  if [[ $failure ]] && ((muster_code == 0)); then muster_report reason HookFailed message "$failure"; fi
}
