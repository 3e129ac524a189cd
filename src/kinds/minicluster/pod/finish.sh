#!/bin/bash
# Run on each worker by the lead: starts the worker's post hook, and prints its output.
# Usage: finish.sh RANK
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

# The lead of an MPICH cluster takes part in every round, but runs its own hook.
[[ -p $muster_state/told ]] || exit 0
if [[ ! -e $muster_state/over ]]; then
  : >"$muster_state/over"
  echo >"$muster_state/told"
fi
until [[ -e $muster_state/post-status ]]; do muster_pause 0.05; done
while IFS= read -r line || [[ $line ]]; do
  printf '%s: %s\n' "$1" "$line"
done <"$muster_state/post-output"
status=$(<"$muster_state/post-status")
((status == 0)) || echo "muster: the post hook of rank $1 $(muster_describe_exit "$status")"
