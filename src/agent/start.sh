#!/bin/sh
# Starts the agent with the host for this node's architecture. It works under any options that the container has exported.
# The kernel drops a signal that a container's first process has no handler for. The code 75 asks for a new pod.
trap 'exit 75' TERM
{ read -r muster_machine </proc/sys/kernel/arch; } 2>/dev/null || muster_machine=$(command -p uname -m)
muster_host=${0%/*}/host-$muster_machine
if [ ! -e "$muster_host" ]; then
  muster_problem="Muster runs on amd64 and arm64, and this node is $muster_machine; choose other nodes with pod.nodeSelector"
  echo "muster: $muster_problem" >&2
  # The settings are one line of JSON, which has the path of the report.
  read -r muster_report <"${0%/*}/settings.json" || :
  muster_report=${muster_report#*'"report":"'}
  printf 'reason=StartFailed\nmessage=%s\n' "$muster_problem" 2>/dev/null >"${muster_report%%'"'*}"
  exit 1
fi
# This command lasts as long as the CLI reads the output, so it is one of the small helpers.
if [ "${1-}" = bridge ]; then exec "$muster_host" "${0%/*}/helper.js" bridge "${0%/*}"; fi
# A shell drops some variables, such as those with a dot in their names. The agent puts them back from this one.
muster_changes=$("$muster_host" "${0%/*}/helper.js" shell-changes $$) || :
muster_changes=$muster_changes exec "$muster_host" "${0%/*}/agent.js" "$0" "$muster_machine" "$@"
