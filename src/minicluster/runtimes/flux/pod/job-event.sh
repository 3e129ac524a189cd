#!/bin/bash
# Acts on news of a task that does not run under task.sh. The lead hears of it as a Flux event, in job-news.sh.
# Usage: job-event.sh failed JOB URI TASK CODE TASKS   A task has failed, and the job's other tasks must end.
#        job-event.sh stopping JOB URI                 This pod is leaving, so the job's other tasks must stop too.
#        job-event.sh waiting JOB URI                  A task is blocked in MPI_Init.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/environment.sh"
muster_read_own_exports
for entry in "${muster_own_exports[@]}"; do
  [[ $entry != ?\ @(PATH|PYTHONPATH|MUSTER_POD_NAME|MUSTER_NODE_NAME)=* ]] || export "${entry:2}"
done
job=$2
export FLUX_URI=$3

# The job may belong to an instance within the MiniCluster's own, which is where the lead listens.
publish() {
  local IFS=:
  FLUX_URI=local://${muster[base]}/config/run/flux/local timeout 5 flux event pub "muster:$*"
}

case $1 in
failed)
  # A task that Flux has killed, as after MPI_Abort or a time limit, is not the one that failed.
  [[ $(timeout 5 flux job eventlog "$job") != *" exception "*severity=0* ]] || exit 0
  how=own
  muster_was_killed_for_memory "$5" && how=memory && muster_note_memory_kills
  publish failed "$job" "$4" "$5" "$how" "$MUSTER_POD_NAME" "$MUSTER_NODE_NAME"
  # Tasks that are about to end by themselves keep their own exit codes.
  if (($6 > 1)); then { sleep 3 && flux job raise --type=task-failed "$job" "task $4 $(muster_describe_exit "$5")"; } & fi
  ;;
stopping)
  publish lost "$job"
  ;;
waiting)
  [[ ${muster[mode]} != interactive && $(flux job eventlog -p guest.exec.eventlog "$job") =~ shell\.task-exit.*\ rank=([0-9]+) ]] &&
    flux job raise --type=deadlock "$job" "task ${BASH_REMATCH[1]} ended without calling MPI_Init, in which others wait for it"
  ;;
esac
