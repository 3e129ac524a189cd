#!/bin/bash
# An MPI launcher in the lead runs this in place of ssh, to start its daemon in another pod.
# Usage: rsh.sh [OPTION...] HOST WORD...     HOST is a pod's address or name. The words are a shell line, as for ssh.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/environment.sh"
source "$muster_files/requests.sh"

# A launcher that heard of a lost pod would kill the other tasks at once. This ends the attempt instead, so that they
# get their time, and the launcher is killed after them.
give_up() {
  : >"$muster_abort_file"
  while :; do muster_pause 60; done
}

while [[ $1 == -* ]]; do shift; done
if [[ $1 =~ ^${muster[name]}-([0-9]+)(\.|$) ]] && ((BASH_REMATCH[1] <= muster_last_rank)); then
  muster_rank=${BASH_REMATCH[1]}
elif muster_rank=$(grep -nxF -m 1 -- "$1" "$muster_dir/addresses"); then
  muster_rank=$((${muster_rank%%:*} - 1))
  muster_find_pod "$muster_rank" && [[ $muster_address == "$1" ]] || give_up
else
  echo "muster: $1 is no pod of ${muster[name]}" >&2
  exit 255
fi

: >"$muster_pods/used.$muster_rank"
# Hydra tells its daemons the lead's name, which DNS may not know yet.
muster_line=
for muster_word in "${@:2}"; do
  [[ ${muster_word%%:*} != "$HOSTNAME" ]] || muster_word=$MUSTER_LEAD${muster_word#"$HOSTNAME"}
  muster_line+="$muster_word "
done
muster_work_in_pods "$muster_rank" "$muster_rank" muster_run_daemon "$muster_line" && exit
[[ $muster_first_failure ]] || give_up
exit "${muster_first_failure% *}"
