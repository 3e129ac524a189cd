#!/bin/bash
# The main container's first process. It starts entry.sh, stops the work when the pod is told to stop, and turns the
# pod's last state into an exit code. No hook runs in this shell, so the code keeps its meaning whatever they do:
# 0 is success, 75 asks for a new pod, and any other is a final failure.
muster_is_told_to_stop=
trap 'muster_is_told_to_stop=1' TERM INT

muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

# A wait that only the pod's grace period ends.
muster_until_killed=86400

# Returns when the container should exit.
stop_pod() {
  local seconds=0 deadline
  muster_has_own_result && seconds=${muster[stopSeconds]}
  deadline=$((SECONDS + seconds))
  muster_event stop
  if ! muster_has_work_ended; then
    # A launcher may have something to save once its work has stopped, such as Flux's archive.
    muster_stop_work "$seconds" && muster_await_exit "$muster_entry" "$deadline"
  elif muster_has_own_result; then
    # The work has its result, so the launcher's shutdown and the post hook may use the whole grace period.
    ((seconds == 0)) || muster_stop_work "$muster_until_killed"
    muster_await_exit "$muster_entry" $((SECONDS + muster_until_killed))
    wait "$muster_entry"
    muster_status=$?
  else
    until muster_is_in finished; do muster_pause 0.1; done
  fi
}

# Sidecars, and users' scripts, take this file to mean that the main container has ended.
exit_with() {
  : >"${muster[base]}/flux-operator-complete.txt"
  exit "$1"
}

# Usage: fail_with CODE. The Job would take some codes for a lost pod, so those become 1. The report has the true code.
fail_with() {
  case $1 in 0 | 75 | 137 | 143 | 255) exit_with 1 ;; *) exit_with "$1" ;; esac
}

fail_hook() {
  muster_report reason HookFailed message "the $muster_hook hook $1"
  fail_with "$muster_status"
}

exit_as_lost() {
  muster_has_reported message || [[ $muster_is_told_to_stop ]] ||
    muster_report message "the entrypoint $(muster_describe_exit "$muster_status")"
  exit_with "$muster_lost_code"
}

# The work's own failure comes first, then a failure that the launcher reported, then one of the post hook.
exit_by_result() {
  muster_has_reported exitCode || exit_as_lost
  ((${muster_reported[exitCode]} == 0)) || fail_with "${muster_reported[exitCode]}"
  muster_has_reported reason && fail_with 1
  muster_is_in post && ((muster_status != 0)) && fail_hook "$(muster_describe_exit "$muster_status")"
  exit_with 0
}

muster_check_owner || exit 1
mkdir -p "$muster_dir" && : >"$muster_dir/events" && : >"$muster_dir/report" || exit 1
mkfifo "$muster_dir/never"
# The terminal would end each line of the log with a carriage return.
stty -onlcr 2>/dev/null

(
  trap - INT QUIT
  exec "$BASH" "$muster_files/entry.sh"
) <&0 &
muster_entry=$!
[[ $muster_is_told_to_stop ]] || wait "$muster_entry"
muster_status=$?
[[ ! $muster_is_told_to_stop ]] || stop_pod

muster_read_state
case $muster_state in
ended | post | finished) exit_by_result ;;
failed) fail_with 1 ;;
hook)
  ((muster_status != 0)) || fail_hook "ended the entrypoint before the work ran"
  fail_hook "$(muster_describe_exit "$muster_status")"
  ;;
preparing | running | stopping | lost) exit_as_lost ;;
esac
