#!/bin/bash
# Tells a worker that the work has ended, waits for its post hook, and prints what that wrote. The lead's launcher
# runs this in each worker's pod, and passes the output to muster_relay_posts.
# Each line of the hook's output is tagged "RANK: ". If the hook failed, one more line follows, tagged "muster: ".
# Usage: finish.sh RANK
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

# A launcher may run this in the lead's pod too, which runs its post hook by itself.
[[ -p $muster_dir/told ]] || exit 0
if muster_is_in running; then
  muster_event end_work
  echo >"$muster_dir/told"
fi
until muster_is_in finished; do muster_pause 0.05; done
while IFS= read -r line || [[ $line ]]; do
  printf '%s: %s\n' "$1" "$line"
done <"$muster_dir/post-output"
status=$(<"$muster_dir/post-status")
((status == 0)) || echo "muster: the post hook of rank $1 $(muster_describe_exit "$status")"
