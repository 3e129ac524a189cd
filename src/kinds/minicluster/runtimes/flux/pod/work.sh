#!/bin/bash
# The initial program of the Flux instance. It runs the work, reports the result itself, and exits with 0, so that
# the broker's own exit code says only whether the broker failed.
# Usage: work.sh NODES_AT [PROGRAM...]
# NODES_AT is the index, in PROGRAM, of the number of nodes that Muster asked for, or -1. With no program, this waits
# for the instance to be shut down.
# shellcheck disable=SC2329 # Some functions are called by name.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/attempts.sh"
source "$muster_files/scheduler.sh"
source "$muster_files/losses.sh"

muster_nodes_at=$1
muster_program=("${@:2}")
muster_is_shut_down=

# After a shrink, a rerun that asked for as many nodes as before would wait for ever.
fit_program_to_size() {
  local size
  muster_read_size size
  [[ $size ]] && ((muster_nodes_at >= 0)) && ((muster_program[muster_nodes_at] > size)) && muster_program[muster_nodes_at]=$size
}

# Fluxion may refuse a job that needs a rank that is down, instead of queueing it.
await_quorum() {
  local size up
  until [[ $muster_is_shut_down ]]; do
    muster_read_size size
    up=$(flux resource list -s up -no '{nnodes}')
    ((up >= ${muster[quorum]} || up >= ${size:-${muster[quorum]}})) && return
    flux getattr rank &>/dev/null || exit 0
    sleep 1
  done
}

run_attempt() {
  if [[ $muster_attempt_began ]]; then
    await_quorum
    muster_is_in running || return 1
    fit_program_to_size
  fi
  muster_attempt_began=$(muster_now_ms)
  if ((${#muster_program[@]} > 0)); then
    "${muster_program[@]}"
  else
    until [[ $muster_is_shut_down ]]; do sleep 3600 & wait $!; done
    true
  fi
  local code=$?
  # If the broker has panicked or died, the work has no result. A panic sends the same signal as a shutdown.
  [[ $muster_is_shut_down ]] && flux dmesg | tail -n 100 | grep -qE ' broker\.(crit|alert|emerg)\[0\]' && exit 0
  ((code == 0)) || flux getattr rank &>/dev/null || exit 0
  return "$code"
}

was_worker_lost() {
  [[ ! $muster_is_shut_down ]] && muster_job_lost_worker "$muster_attempt_began"
}

# Reports Flux's own explanation of the failure, unless there is one already.
explain_failure() {
  local note
  if [[ $muster_is_shut_down ]]; then
    note="the instance was shut down"
  elif [[ ${muster[mode]} != launcher ]]; then
    note=$(flux jobs -a -c 1 -no '{exception.note}' 2>/dev/null)
  fi
  [[ ${note#-} ]] && ! muster_has_reported message && muster_report message "$note"
}

tell_workers() {
  [[ ${muster[tellWorkers]} && $(flux getattr size) != 1 ]] || return 0
  # The first request to a rank that has just died is never answered, so it must be one that can be abandoned.
  timeout -s KILL 5 flux exec --dir=/ -r all -x 0 true </dev/null &>/dev/null
  # A rank that is down is no error here, and neither is a bursted host that does not run Muster.
  # shellcheck disable=SC2016
  flux exec --dir=/ -r all -x 0 /bin/bash -pc '[[ ! -e $0 ]] || /bin/bash -p "$0" "$(flux getattr rank)"' \
    "$muster_files/finish.sh" </dev/null >"$muster_dir/posts" 2>/dev/null
  muster_relay_posts "$muster_dir/posts"
}

# The broker sends SIGHUP on any shutdown.
trap 'muster_is_shut_down=1 muster_is_last_attempt=1' HUP

muster_choose_scheduler
: >"$muster_ready_file"
"$BASH" -p "$muster_files/drain.sh" </dev/null &
muster_drainer=$!

if muster_run_attempts run_attempt was_worker_lost; then
  ((muster_code == 0)) || explain_failure
  tell_workers
fi
kill "$muster_drainer" 2>/dev/null
exit 0
