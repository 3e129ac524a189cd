# shellcheck shell=bash
# Runs the work again where the spec asks for that, and records how it ended.

# Usage: muster_run_attempts RUN WAS_LOST
# Calls the function RUN until the work's result is final, reports that result, and leaves it in muster_code.
# After a failure, the function WAS_LOST must succeed if a lost worker was the cause. RUN may set
# muster_is_last_attempt to rule out a retry. This fails if the pod is being stopped, since the work then has no result.
muster_run_attempts() {
  local muster_attempts=0 muster_failures=0 muster_losses=0 muster_began
  muster_began=$(muster_now_ms)
  while muster_is_in running; do
    muster_report attempts $((++muster_attempts)) began "$muster_began"
    "$1"
    muster_code=$?
    # Work that is told to stop may well save its state and exit with 0. That is not a success.
    muster_is_in running || return 1
    ((muster_code != 0)) && muster_should_run_again "$2" && continue

    muster_event end_work
    muster_has_work_ended || return 1
    muster_report exitCode "$muster_code" ended "$(muster_now_ms)"
    muster_print_time fluxsubmit "$muster_began"
    return 0
  done
  return 1
}

# Usage: muster_should_run_again WAS_LOST. It counts the failure, in the variables of muster_run_attempts.
muster_should_run_again() {
  if ! "$1"; then
    [[ ! $muster_is_last_attempt ]] && ((++muster_failures <= ${muster[retries]})) || return 1
    muster_say "the work $(muster_describe_exit "$muster_code"); retry $muster_failures of ${muster[retries]}"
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
