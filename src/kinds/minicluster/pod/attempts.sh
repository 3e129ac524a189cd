# shellcheck shell=bash

# Usage: muster_run_attempts RUN WAS_LOST
# Runs the work until its result is final, and leaves that in muster_code. WAS_LOST tells a failure that
# a lost worker caused from the work's own. It fails if the pod is being stopped, when there is no result.
muster_run_attempts() {
  local muster_attempts=0 muster_failures=0 muster_losses=0 muster_began
  muster_began=$(muster_now_ms)
  while :; do
    muster_report attempts $((++muster_attempts)) began "$muster_began"
    "$1"
    muster_code=$?
    # Work that is told to stop may well exit 0, having saved its state. That is not its end.
    [[ -e $muster_state/stopping ]] && return 1
    ((muster_code == 0)) && break
    if "$2"; then
      if ((++muster_losses > ${muster[backoffLimit]})); then
        muster_report reason BackoffLimitExceeded message "a worker was lost during the work, and backoffLimit is ${muster[backoffLimit]}"
        break
      fi
      if [[ ${muster[completeWorkers]} ]]; then
        muster_report message "a worker was lost, and with completeWorkers it may not return"
        break
      fi
      muster_say "a worker was lost; running the work again once it is back"
    elif [[ -e $muster_state/interrupted ]] || ((++muster_failures > ${muster[retries]})); then
      break
    else
      muster_say "the work $(muster_describe_exit "$muster_code"); retry $muster_failures of ${muster[retries]}"
    fi
  done
  [[ -e $muster_state/stopping ]] && ((muster_code != 0)) && return 1
  muster_print_time fluxsubmit "$muster_began"
}

# Usage: muster_relay_posts FILE. Prints what the workers' post hooks wrote, since their pods will be deleted.
muster_relay_posts() {
  local failure
  cat "$1"
  failure=$(sed -n 's/^muster: \(the post hook of rank .*\)/\1/p' "$1" | head -n 1)
  if [[ $failure ]] && ((muster_code == 0)); then muster_report reason HookFailed message "$failure"; fi
}
