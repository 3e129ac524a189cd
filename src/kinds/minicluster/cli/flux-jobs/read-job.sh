# shellcheck shell=bash
# Prints a Flux job's events as lines of JSON: those of its output, and then those of its life.
# Usage: bash -c SCRIPT follow|print
# The job's id is the first line of input, so that this can start while the job is being submitted.
events() {
  flux job wait-event --verbose --format=json "$@"
}

read -r job && flux job eventlog "$job" >/dev/null || exit
if [[ $0 == follow ]]; then
  flux job wait-event --quiet --timeout=1 "$job" start 2>/dev/null ||
    [[ $(flux jobs -no '{state}' "$job") != @(DEPEND|PRIORITY|SCHED) ]] ||
    printf '{"name":"queued","context":{"id":"%s"}}\n' "$job"
  # The output is read until it ends, since no event has this name.
  flux job wait-event --quiet --path=guest.exec.eventlog "$job" shell.start 2>/dev/null &&
    events --path=guest.output "$job" none 2>/dev/null
  events "$job" clean || exit
else
  flux job eventlog --format=json --path=guest.output "$job" 2>/dev/null
fi
echo '{"name":"all-read"}'
# Kubernetes drops the output that is still on its way when a command exits.
read -r -t 120 _
