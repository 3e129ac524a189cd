# shellcheck shell=bash
# The report, which becomes the container's termination message. Its fields are defined in report.ts.

declare -A muster_reported

# The exit code with which a pod asks the Job for a replacement.
muster_lost_code=75

# Fills muster_reported with the latest value of each field, whichever process reported it.
muster_read_report() {
  local line
  while IFS= builtin read -r line; do muster_reported[${line%%=*}]=${line#*=}; done <"$muster_dir/report"
  # This count changes often, so it has a file of its own, which is overwritten.
  [[ ! -s $muster_dir/report.lines ]] || { IFS= builtin read -r line <"$muster_dir/report.lines" && muster_reported[linesSoFar]=$line; }
}

# Usage: muster_report FIELD VALUE [FIELD VALUE]...
# The termination message is rewritten each time, so that it is whole even if the container is killed.
muster_report() {
  local field limit IFS=' '
  while (($# > 1)); do
    builtin printf '%s=%s\n' "$1" "${2//$'\n'/ }" >>"$muster_dir/report"
    shift 2
  done
  muster_read_report
  for field in ${muster[reportFields]}; do
    if [[ $field == @(outputs|output|lineIndex) ]]; then limit=1500; else limit=600; fi
    [[ ! ${muster_reported[$field]} ]] || builtin printf '%s=%.*s\n' "$field" "$limit" "${muster_reported[$field]}"
  done >"${muster[reportFile]}"
}

# Usage: muster_has_reported FIELD
muster_has_reported() {
  muster_read_report
  [[ ${muster_reported[$1]} ]]
}

# Usage: muster_end_work CODE. Records the work's result. It fails if the pod was told to stop first.
muster_end_work() {
  muster_event end_work
  muster_has_work_ended || return 1
  muster_has_reported exitCode || muster_report exitCode "$1" ended "$(muster_now_ms)"
}

# Usage: muster_fail REASON MESSAGE. Fails the whole MiniCluster, and exits.
muster_fail() {
  builtin printf 'muster: %s\n' "$2" >&2
  muster_report reason "$1" message "$2"
  muster_event fail
  exit 1
}

# Usage: muster_give_up MESSAGE [STATUS]. Asks for a new pod, within backoffLimit, and exits.
# STATUS is the exit code of the process that was lost. If memory or disk ran out, a new pod would fare no better.
# In a pod that is being stopped, the stop is the cause, so the message is left out.
muster_give_up() {
  if muster_is_in running && muster_was_killed_for_memory "${2:-0}"; then
    muster_report pod "$MUSTER_POD_NAME" node "$MUSTER_NODE_NAME"
    muster_fail OutOfMemory "$1 in pod $MUSTER_POD_NAME, for lack of memory"
  elif muster_is_in running && ! printf '%65536s' '' 2>/dev/null >"${muster[base]}/.room"; then
    muster_fail OutcomeUnknown "$1, and the disk that holds ${muster[base]} is full"
  fi
  muster_event give_up
  if muster_is_in lost; then
    muster_say "$1"
    muster_report message "$1"
  fi
  exit "$muster_lost_code"
}
