# shellcheck shell=bash
# Prints a Flux job's events as lines of JSON: those of its output, and then those of its life.
# Usage: bash -c SCRIPT JOB follow|print
events() {
  flux job wait-event --verbose --format=json "$@"
}

flux job eventlog "$0" >/dev/null || exit
if [[ $1 == follow ]]; then
  flux job wait-event --quiet --timeout=1 "$0" start 2>/dev/null ||
    [[ $(flux jobs -no '{state}' "$0") != @(DEPEND|PRIORITY|SCHED) ]] || echo '{"name":"queued"}'
  # The output is read until it ends, since no event has this name.
  flux job wait-event --quiet --path=guest.exec.eventlog "$0" shell.start 2>/dev/null &&
    events --path=guest.output "$0" none 2>/dev/null
  events "$0" clean || exit
else
  flux job eventlog --format=json --path=guest.output "$0" 2>/dev/null
fi
echo '{"name":"all-read"}'
# Kubernetes drops the output that is still on its way when a command exits.
read -r -t 120 _
