# shellcheck shell=bash
# Passes the events that job-event.sh publishes in any pod on to the collector.

muster_pass_job_news() {
  local event kind job task code how pod node
  while read -r event _; do
    IFS=: read -r _ kind job task code how pod node <<<"$event"
    if [[ $kind == failed ]]; then
      muster_send job-failed "$task" "$code" "$job $how $pod $node" 1<>"$muster_collector_pipe"
    elif [[ ! -e $muster_tasks/stopped-$job ]]; then
      muster_tell_collector job-lost
      : >"$muster_tasks/stopped-$job"
      muster_settle signal "${muster[graceSeconds]}" "$job" &
    fi
  done
}

# Leaves the id of the process that listens in muster_listener. The rest ends with it.
muster_listen_for_job_news() {
  flux event sub muster: </dev/null 2>/dev/null > >(muster_pass_job_news) &
  muster_listener=$!
}
