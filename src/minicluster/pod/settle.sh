#!/bin/bash
# The lead's launcher runs this in every pod, to stop tasks.
# Usage: settle.sh signal SECONDS [JOB]   Asks the tasks, or those of one job, to stop within that time, and returns.
#        settle.sh clear SECONDS          Does the same for all, waits until they are gone, and removes their files.
#        settle.sh resend SECONDS         Does as clear does, but first prints the tasks' latest frames again.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

# The tasks are gone, but their last output may still be on its way into the files.
resend_frames() {
  local news file frames frame deadline=$((SECONDS + 3))
  for news in "$muster_tasks"/*.frames.0; do
    [[ -e $news ]] || continue
    until [[ -e ${news%.frames.0}.closed ]] || ((SECONDS > deadline)); do muster_pause 0.02; done
    for file in "${news%.0}".*; do
      mapfile -t frames <"$file"
      for frame in "${frames[@]}"; do printf '%s\n' "$frame"; done
    done
  done
}

LC_ALL=C
# Tasks that start after the stop are refused or stopped because of this file.
echo "$MUSTER_ATTEMPT" >"$muster_tasks/stopped${3:+-$3}"
if [[ $1 == signal ]]; then
  muster_ask_tasks_to_stop lead "$2" "$3"
  exit 0
fi
muster_stop_tasks lead "$2"
[[ $1 != resend ]] || resend_frames
muster_forget_tasks
