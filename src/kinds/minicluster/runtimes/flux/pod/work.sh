#!/bin/bash
# The initial program of the Flux instance. It reports the result itself and exits 0, so that the broker's
# own exit code speaks only of the broker.
# Usage: work.sh [PROGRAM...]     With no program, it waits for a shutdown.
# shellcheck disable=SC2329 # Some functions are called by name.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/attempts.sh"
source "$muster_files/scheduler.sh"
source "$muster_files/losses.sh"
muster_program=("$@")

# A rerun after a shrink would wait for ever for the ranks that have gone.
fit_program() {
  local size word
  muster_read_size size
  [[ $size && ${muster[mode]} != launcher ]] || return 0
  for word in "${!muster_program[@]}"; do
    [[ ${muster_program[word]} == -N && ${muster_program[word + 1]} =~ ^[0-9]+$ ]] || continue
    ((muster_program[word + 1] > size && muster_program[word + 1] <= ${muster[size]})) && muster_program[word + 1]=$size
    return
  done
}

# Fluxion may refuse, and not queue, a job that needs a rank that is down.
await_quorum() {
  local size up
  until [[ -e $muster_state/interrupted ]]; do
    muster_read_size size
    up=$(flux resource list -s up -no '{nnodes}')
    ((up >= ${muster[quorum]} || up >= ${size:-${muster[quorum]}})) && return
    flux getattr rank &>/dev/null || exit 0
    sleep 1
  done
}

run() {
  if [[ $muster_attempt_began ]]; then
    await_quorum
    [[ -e $muster_state/stopping ]] && return 1
    fit_program
  fi
  muster_attempt_began=$(muster_now_ms)
  if ((${#muster_program[@]} > 0)); then
    "${muster_program[@]}"
  else
    until [[ -e $muster_state/interrupted ]]; do sleep 3600 & wait $!; done
    true
  fi
  local code=$?
  # A broker that panics stops us as a shutdown does. Then, or if it is gone, there is no result.
  [[ -e $muster_state/interrupted ]] && flux dmesg | tail -n 100 | grep -qE ' broker\.(crit|alert|emerg)\[0\]' && exit 0
  ((code == 0)) || flux getattr rank &>/dev/null || exit 0
  return "$code"
}

worker_was_lost() {
  [[ ! -e $muster_state/interrupted ]] && muster_job_lost_worker "$muster_attempt_began"
}

explain_failure() {
  local note
  if [[ -e $muster_state/interrupted ]]; then
    note="the instance was shut down"
  elif [[ ${muster[mode]} != launcher ]]; then
    note=$(flux jobs -a -c 1 -no '{exception.note}' 2>/dev/null)
  fi
  [[ ${note#-} ]] && ! muster_reported message >/dev/null && muster_report message "$note"
}

tell_workers() {
  [[ ${muster[tellWorkers]} && $(flux getattr size) != 1 ]] || return 0
  # The first request to a rank that has just died is never answered, so it must be one that can be dropped.
  timeout -s KILL 5 flux exec --dir=/ -r all -x 0 true </dev/null &>/dev/null
  # Ranks that are down are no error, and neither are bursted hosts that do not run Muster.
  # shellcheck disable=SC2016
  flux exec --dir=/ -r all -x 0 /bin/bash -c '[[ ! -e $0 ]] || /bin/bash "$0" "$(flux getattr rank)"' \
    "$muster_files/finish.sh" </dev/null >"$muster_state/posts" 2>/dev/null
  muster_relay_posts "$muster_state/posts"
}

# The broker sends this on any shutdown.
trap ': >"$muster_state/interrupted"' HUP
muster_choose_scheduler
: >"$muster_state/joined"
"$BASH" "$muster_files/drain.sh" </dev/null &
muster_drainer=$!
if muster_run_attempts run worker_was_lost; then
  muster_report exitCode "$muster_code" ended "$(muster_now_ms)"
  ((muster_code == 0)) || explain_failure
  tell_workers
fi
kill "$muster_drainer" 2>/dev/null
exit 0
