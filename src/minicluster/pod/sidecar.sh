#!/bin/bash
# A sidecar's first process. Kubernetes restarts a sidecar that exits, so one that has succeeded idles instead.
# When the work ends, one that is still running gets ten seconds to finish before it is stopped.
# Usage: start-<position>.sh
muster_is_told_to_stop=
trap 'muster_is_told_to_stop=1' TERM INT

muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
muster_position=${BASH_SOURCE[0]##*/start-}
stty -onlcr 2>/dev/null

idle_until_stopped() {
  # A signal that came between the test and the wait would not end that wait.
  trap 'exit 0' TERM INT
  until [[ $muster_is_told_to_stop ]]; do sleep 3600 & wait $!; done
  exit 0
}

# Kubernetes stops sidecars one after another, so each also looks for the file that the main container leaves.
is_over() {
  [[ $muster_is_told_to_stop || -e ${muster[base]}/flux-operator-complete.txt ]]
}

# The main container makes the same check, and ends the pod. It would never start behind a sidecar that kept exiting.
muster_check_owner || idle_until_stopped

# Job control gives the steps a process group of their own, so that they can be stopped as one.
set -m
"$BASH" "$muster_files/sidecar-steps.sh" "${muster_position%.sh}" </dev/null &
muster_steps=$!
set +m

while kill -0 "$muster_steps" 2>/dev/null && ! is_over; do sleep 0.5; done
is_over || wait "$muster_steps" || exit
muster_await_exit "$muster_steps" $((SECONDS + 10))
kill -TERM -- "-$muster_steps" 2>/dev/null
muster_await_exit "$muster_steps" $((SECONDS + 5))
idle_until_stopped
