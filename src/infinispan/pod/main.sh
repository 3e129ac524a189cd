#!/bin/bash
# The command of a Batch's container. It runs the user's script line by line, and exits with 0 only if every
# line succeeded. container-script.ts replaces each `source` line with the file that it names.
source output.sh
source script.sh
source connection.sh
source session.sh
source rest.sh
source backups.sh
source answers.sh

# This script works on bytes and the CLI on UTF-8, whatever the image's locale.
export -n LC_ALL
LC_ALL=C
export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 -Dstderr.encoding=UTF-8"
# The container's variables, which this script's own may have replaced by now.
mapfile -d '' MUSTER_ENVIRONMENT </proc/$$/environ
number=0
failures=0
ignored=0
# The commands, such as `cd` and `connect`, that a restarted CLI must repeat to return to the same context.
context_commands=()

# shellcheck disable=SC2329 # A trap calls this function.
interrupted() {
  ((number > 0)) || finish 143 OutcomeUnknown "no line had run${connect_error:+; cannot connect: $connect_error}"
  finish 143 OutcomeUnknown "it was stopped at line $number"
}

# Starts the CLI again and restores its context. The CLI exits on a line that it cannot parse.
restart_cli() {
  local step
  open_session || finish 1 CommandFailed "$first_failure; then the CLI could not connect again: $error"
  for step in "${context_commands[@]}"; do
    send_line "$step" : || finish 1 CommandFailed "$first_failure; then the CLI could not return to where it was: $error"
  done
}

run_line() {
  [[ ! $1 =~ ^\ *(connect|disconnect|shutdown)( |$) ]] || check_schemas
  [[ $is_running ]] || restart_cli
  if [[ $1 =~ ^\ *backup\ +create( |$) ]]; then
    create_backup "$1"
  elif [[ $1 =~ ^\ *backup\ +restore\  ]]; then
    restore_backup "$1"
  elif [[ $1 =~ ^\ *backup\ +get\ .*--no-content ]]; then
    await_backup "$1"
  elif [[ $1 =~ ^\ *schema\ +(upload|--upload|-u) ]]; then
    upload_schema "$1"
  elif [[ $1 =~ ^\ *cas\  ]]; then
    compare_and_swap "$1"
  elif [[ $1 =~ ^\ *add\  ]]; then
    add_to_counter "$1"
  else
    send_line "$1" log_line
  fi || return
  [[ ! $1 =~ ^\ *connect( |$) ]] || is_connected || return
  [[ ! $1 =~ ^\ *(cd|cache|counter|container|encoding|connect|disconnect)( |$) ]] || context_commands+=("$1")
}

# grep -P takes all that RE2 does, and the controller has checked that the patterns use nothing more.
is_ignored() {
  local pattern
  [[ $MUSTER_IGNORE_ERRORS ]] || return
  while IFS= read -r pattern; do
    LC_ALL=C.UTF-8 grep -aqP -e "$pattern" <<<"$error" && return
  done <<<"$MUSTER_IGNORE_ERRORS"
  return 1
}

record_failure() {
  if is_ignored; then
    ((++ignored))
    log_line "muster: the error of line $number is ignored"
    return
  fi
  add_http_status
  describe_failure "$number" "$1"
  ((failures++ > 0)) || first_failure=$masked
  [[ $MUSTER_ON_ERROR == continue ]] || finish 1 CommandFailed "$first_failure"
  mask "$1"
  log_line "muster: line $number failed: ${masked:0:200}"
}

trap interrupted TERM INT
trap : PIPE
umask 077
[[ -x $cli ]] || finish 1 StartFailed "the image has no $cli; use an Infinispan server image"
[[ -e /etc/batch/batch ]] || finish 1 StartFailed "the ConfigMap has no key batch"
# Only text in UTF-16 or UTF-32 has NUL bytes, and only then does this find its delimiter.
IFS= read -r -d '' _ </etc/batch/batch && finish 1 StartFailed "the script is saved as UTF-16; save it as UTF-8"
# A Job can get a pod after it has ended. The pod of a deleted Batch may also start late, and mount the ConfigMap of a new
# Batch with the same name.
if [[ -s $MUSTER_OWNER_FILE && $(<"$MUSTER_OWNER_FILE") != "$MUSTER_OWNER" ]]; then
  finish 1 StartFailed "the script has run, or belongs to a later Batch of this name"
fi
read_script /etc/batch/batch
commands=${#script[@]}
prepare_connection
check_script
log_responses
open_session || finish 1 ConnectionFailed "cannot connect${MUSTER_URL:+ to $MUSTER_URL}: $error"
: >/muster/connected
for position in "${!script[@]}"; do
  number=${numbers[position]}
  run_line "${script[position]}" || record_failure "${script[position]}"
done
check_schemas
((failures == 0)) || finish 1 CommandFailed "$failures of $commands commands failed, first $first_failure"
((ignored == 0)) || note=", and $ignored had an error that ignoreErrors allows"
finish 0 Completed "$((commands - ignored)) of $commands commands succeeded$note"
