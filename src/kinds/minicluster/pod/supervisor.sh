#!/bin/bash
# The Flux container's first process. Hooks run in a shell below it, so that whatever they do,
# signals are handled and the exit code keeps its meaning: 0 is success, 75 is "lost", any other is final.
muster_stopping=
trap 'muster_stopping=1' TERM INT
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

stop_entry() {
  local broker
  : >"$muster_state/stopping"
  if ! muster_is_lead; then
    while [[ -e $muster_state/over && ! -e $muster_state/post-status ]]; do sleep 0.1; done
    return
  fi
  if broker=$(cat "$muster_state/broker" 2>/dev/null); then
    kill -TERM "$broker" 2>/dev/null
  elif ! muster_reported exitCode >/dev/null; then
    return
  fi
  # An archive, or the post hook of finished work, may use the whole grace period.
  local deadline=$((SECONDS + 5))
  while kill -0 "$entry" 2>/dev/null; do
    ((SECONDS < deadline)) || [[ ${muster[archive]} ]] || muster_reported exitCode >/dev/null || return
    sleep 0.1
  done
  wait "$entry"
  muster_status=$?
}

# These codes would be read as a lost pod. The true code is in the report.
finish_with() {
  : >"${muster[base]}/flux-operator-complete.txt"
  case $1 in 75 | 137 | 143 | 255) exit 1 ;; *) exit "$1" ;; esac
}

# The pod of a deleted MiniCluster may start late, and find the ConfigMap of the next with its name.
if [[ $MUSTER_OWNER && ${muster[owner]} != "$MUSTER_OWNER" ]]; then
  echo "muster: the work has ended, or the entrypoint belongs to a later MiniCluster of this name" >&2
  exit 1
fi
mkdir -p "$muster_state" || exit 1
mkfifo "$muster_state/never"
# The terminal would end each line of the log with a carriage return.
stty -onlcr 2>/dev/null
muster_status=
(
  trap - INT QUIT
  exec "$BASH" "$muster_files/entry.sh"
) <&0 &
entry=$!
[[ $muster_stopping ]] || wait "$entry"
muster_status=$?
if [[ $muster_stopping ]]; then
  muster_status=
  stop_entry
fi

code=$(muster_reported exitCode)
stage=$(cat "$muster_state/stage" 2>/dev/null)
if [[ $code && $code != 0 ]]; then
  finish_with "$code"
elif muster_reported reason >/dev/null; then
  finish_with 1
elif [[ $stage && $muster_status && $muster_status != 0 ]]; then
  muster_report reason HookFailed message "the $stage hook $(muster_describe_exit "$muster_status")"
  finish_with "$muster_status"
elif [[ $code ]]; then
  finish_with 0
elif [[ $stage && $muster_status ]]; then
  muster_report reason HookFailed message "the $stage hook ended the entrypoint before the work ran"
  finish_with 1
fi
muster_reported message >/dev/null || [[ $muster_stopping ]] ||
  muster_report message "the entrypoint $(muster_describe_exit "$muster_status")"
: >"${muster[base]}/flux-operator-complete.txt"
exit "$muster_lost_code"
