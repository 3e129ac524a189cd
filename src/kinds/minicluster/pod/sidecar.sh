#!/bin/bash
# A sidecar's first process. Kubernetes restarts a sidecar that exits, so one that has succeeded idles.
# When the work ends, one that is still running has a while to finish before it is stopped.
# Usage: start-<position>.sh
muster_stopping=
trap 'muster_stopping=1' TERM INT
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
muster_position=${BASH_SOURCE[0]##*/start-}

stty -onlcr 2>/dev/null
# Job control gives the steps a process group of their own, to be stopped as one.
set -m
"$BASH" "$muster_files/sidecar-steps.sh" "${muster_position%.sh}" </dev/null &
steps=$!
set +m

is_running() {
  kill -0 "$steps" 2>/dev/null
}

await_steps() {
  local deadline=$((SECONDS + $1))
  while is_running && ((SECONDS < deadline)); do sleep 0.1; done
}

# Kubernetes stops sidecars one after another, so each goes by the Flux container's marker as well.
is_over() {
  [[ $muster_stopping || -e ${muster[base]}/flux-operator-complete.txt ]]
}

while is_running && ! is_over; do sleep 0.5; done
is_over || wait "$steps" || exit
await_steps 10
kill -TERM -- "-$steps" 2>/dev/null
await_steps 5
until [[ $muster_stopping ]]; do sleep 3600 & wait $!; done
