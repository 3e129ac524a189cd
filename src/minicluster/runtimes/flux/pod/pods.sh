# shellcheck shell=bash
# How the lead reaches the other pods, through their brokers.

# Usage: muster_in_every_pod SECONDS SCRIPT ARGUMENT...
# A rank that is down is no error here, and neither is a bursted host that does not run Muster. A request that reaches
# a rank just as it dies is never answered, so this fails after that many seconds, and more in a large cluster.
muster_in_every_pod() {
  # shellcheck disable=SC2016
  timeout -s KILL $(($1 + ${muster[ceiling]} / 50)) flux exec --dir=/ -r all /bin/bash -pc '[[ ! -e $0 ]] || exec /bin/bash -p "$0" "$@"' \
    "$muster_files/$2" "${@:3}" </dev/null 2>/dev/null
  (($? != 137))
} 2>/dev/null

muster_settle() {
  muster_in_every_pod $(($2 + 10)) settle.sh "$@" || muster_in_every_pod 30 settle.sh "$@"
}

muster_signal_tasks() {
  muster_settle signal "${muster[graceSeconds]}"
}

# A job that is still queued has no tasks to kill, and a broker whose disk is full may never end its job.
muster_abort_tasks() {
  local attempt
  read -r attempt <"$muster_dir/attempt"
  muster_settle signal 0 &
  muster_pause 2
  [[ $(<"$muster_dir/attempt") == "$attempt" ]] && timeout 10 flux cancel --all
  muster_pause 60
  [[ $(<"$muster_dir/attempt") == "$attempt" ]] && muster_end_launcher 5
}

# Prints how many pods are up, or nothing while one is leaving or has only just died.
muster_count_steady_pods() {
  local answers up
  # shellcheck disable=SC2016
  answers=$(timeout -s KILL $((5 + ${muster[ceiling]} / 50)) flux exec --dir=/ -r all /bin/bash -pc '[[ -e $0 ]] && echo leaving || echo .' \
    "$muster_dir/leaving" </dev/null 2>/dev/null)
  up=$(flux resource list -s up -no '{nnodes}')
  answers=${answers//$'\n'/}
  [[ $answers != *leaving* ]] && ((${#answers} >= up)) && echo "$up"
} 2>/dev/null

# tasks.lua leaves the file in each pod in which a job has run.
muster_list_unused_pods() {
  # shellcheck disable=SC2016
  timeout -s KILL 30 flux exec --label-io --dir=/ -r all -x 0 /bin/bash -pc '[[ -e $0 ]] || echo' "$muster_dir/used" </dev/null |
    cut -d: -f1 | sort -n
} 2>/dev/null

# Fluxion may refuse a job that needs a rank that is down, instead of queueing it.
muster_await_pods() {
  local size up
  ((muster_attempts > 0)) || return 0
  flux cancel --all &>/dev/null
  while [[ ! $muster_is_shut_down ]] && muster_is_in running; do
    muster_read_size size
    up=$(muster_count_steady_pods)
    ((up >= ${muster[quorum]} || up >= ${size:-${muster[quorum]}})) && return
    flux getattr rank &>/dev/null || exit 0
    sleep 1
  done
  return 1
}
