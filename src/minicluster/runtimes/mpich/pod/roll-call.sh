#!/bin/bash
# mpiexec runs this in every pod. It waits at a PMI barrier for all the others, and then prints the pod's token.
# Usage: roll-call.sh [fresh]     With `fresh`, it first waits until the tasks of an earlier lead are gone.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

if [[ $1 ]]; then
  muster_stop_tasks launcher "${muster[graceSeconds]}"
  muster_forget_tasks
fi
for request in "init pmi_version=1 pmi_subversion=1" barrier_in finalize; do
  echo "cmd=$request" >&"${PMI_FD:?}" && read -r _ <&"$PMI_FD" || exit 1
done
: >"$muster_ready_file"
: >"$muster_dir/took-part"
cat "$muster_dir/token"
