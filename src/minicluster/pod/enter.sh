#!/bin/bash
# Runs a command with what this pod's hooks have exported, in the directory that they left. `muster shell` uses it.
# Usage: enter.sh COMMAND...
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/environment.sh"

muster_read_own_exports
for muster_entry in "${muster_own_exports[@]}"; do export "${muster_entry:2}" 2>/dev/null; done
muster_is_lead && [[ -e $muster_dir/exports ]] && muster_export_lead_list
muster_enter_work_folder 2>/dev/null
exec "$BASH" -c 'exec "$@"' muster "$@"
