# shellcheck shell=bash
# Prints a Flux job's events as lines of JSON: those of its output, and then those of its life.
# Usage: bash -c SCRIPT follow|print
# The job's id is the first line of input, so that this can start while the job is being submitted.
events() {
  flux job wait-event --verbose --format=json "$@"
}

# A job that needs more than is up waits for the cluster to grow, and not for other jobs.
say_queued() {
  local pods cores pods_up cores_up lack
  IFS=, read -r pods cores < <(flux jobs -no '{nnodes},{ncores}' "$job")
  if read -r pods_up cores_up < <(flux resource list -s up -no '{nnodes} {ncores}'); then
    ((cores <= cores_up)) || lack="$cores cores, and the cluster has $cores_up"
    ((pods <= pods_up)) || lack="$pods pods, and the cluster has $pods_up"
  fi
  printf '{"name":"queued","context":{"note":"job %s waits for free cores%s"}}\n' "$job" "${lack:+: it needs $lack up}"
}

read -r job && flux job eventlog "$job" >/dev/null || exit
if [[ $0 == follow ]]; then
  flux job wait-event --quiet --timeout=1 "$job" start 2>/dev/null ||
    [[ $(flux jobs -no '{state}' "$job") != @(DEPEND|PRIORITY|SCHED) ]] || say_queued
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
