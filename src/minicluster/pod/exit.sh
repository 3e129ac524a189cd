# shellcheck shell=bash
# How the supervisor ends the container. muster_status is the exit code of entry.sh, if that has ended.

exit_with() {
  # Sidecars, and users' scripts, take this file to mean that the main container has ended.
  : 2>/dev/null >"${muster[base]}/flux-operator-complete.txt"
  if [[ $muster_collector ]] && kill -0 "$muster_collector" 2>/dev/null; then
    muster_tell_collector close
    while kill -0 "$muster_collector"; do wait "$muster_collector"; done 2>/dev/null
  fi
  # Two processes may have written the report at once, and this writes it whole.
  muster_report
  exit "$1"
}

# Usage: fail_with CODE. The Job would take some codes for a lost pod, so those become 1. The report has the true code.
fail_with() {
  case $1 in 0 | 75 | 137 | 143 | 255) exit_with 1 ;; *) exit_with "$1" ;; esac
}

# Usage: fail_entry REASON SUBJECT [ENDING]
fail_entry() {
  if muster_was_killed_for_memory "$muster_status"; then
    muster_report reason OutOfMemory message "$2 in pod $MUSTER_POD_NAME was killed for lack of memory"
    muster_report pod "$MUSTER_POD_NAME" node "$MUSTER_NODE_NAME"
  else
    muster_report reason "$1" message "$2 ${3:-$(muster_describe_exit "$muster_status")}"
  fi
  fail_with "$muster_status"
}

# An ending that no step has explained is final, because the work may have run.
fail_as_unknown() {
  fail_entry OutcomeUnknown "the entrypoint" "$(muster_describe_exit "$muster_status") before the work had a result"
}

# Reports the last value of each name in $MUSTER_OUTPUTS. A value that does not fit is left out, and never cut short.
report_outputs() {
  local line name names=() outputs left_out LC_ALL=C
  local -A last_lines=()
  [[ -f $muster_dir/outputs ]] || return 0
  while IFS= read -r line || [[ $line ]]; do
    line=${line%$'\r'} name=${line%%=*}
    if [[ $line =~ ^[A-Za-z_][A-Za-z0-9_]*= ]]; then
      [[ ${last_lines[$name]} ]] || names+=("$name")
      last_lines[$name]=$line
    else
      left_out=${left_out:-$name}
    fi
  done <"$muster_dir/outputs"
  for name in "${names[@]}"; do
    line=${last_lines[$name]}
    if ((${#outputs} + ${#line} < 1024)); then outputs+=${line//$'\037'/ }$'\037'; else left_out=${left_out:-$name}; fi
  done
  muster_report outputsLeftOut "${left_out:0:40}" outputs "$outputs"
}

# The work's own failure comes first, then a failure that the launcher reported, then one of the post hook.
exit_by_result() {
  if ! muster_has_reported exitCode; then
    muster_is_lead && fail_as_unknown
    exit_with "$muster_lost_code"
  fi
  ((${muster_reported[exitCode]} == 0)) || fail_with "${muster_reported[exitCode]}"
  muster_has_reported reason && fail_with 1
  muster_is_in post && ((muster_status != 0)) && fail_entry HookFailed "the $muster_hook hook"
  muster_is_lead && report_outputs
  exit_with 0
}

exit_by_state() {
  muster_read_state
  case $muster_state in
  ended | post | finished) exit_by_result ;;
  failed) fail_with 1 ;;
  hook)
    ((muster_status != 0)) || fail_entry HookFailed "the $muster_hook hook" "ended the entrypoint before the work ran"
    fail_entry HookFailed "the $muster_hook hook"
    ;;
  stopping | lost) exit_with "$muster_lost_code" ;;
  preparing | running) fail_as_unknown ;;
  esac
}
