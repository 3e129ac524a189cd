#!/bin/bash
# Run by mpiexec on every pod: waits for all the others, then says which pod this is.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

for request in "init pmi_version=1 pmi_subversion=1" barrier_in finalize; do
  echo "cmd=$request" >&"${PMI_FD:?}" && read -r _ <&"$PMI_FD" || exit 1
done
: >"$muster_state/joined"
: >"$muster_state/took-part"
cat "$muster_state/token"
