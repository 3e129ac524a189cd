#!/bin/bash
# The initial program of the Flux instance. It reports the result itself and exits 0, so that the broker's
# own exit code speaks only of the broker.
# Usage: work.sh [PROGRAM...]     With no program, it waits for a shutdown.
# shellcheck disable=SC2329 # Two functions are called by name.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/attempts.sh"
source "$muster_files/scheduler.sh"
program=("$@")

run() {
  attempt_began=$(muster_now_ms)
  if ((${#program[@]} > 0)); then
    "${program[@]}"
  else
    until [[ -e $muster_state/interrupted ]]; do sleep 3600 & wait $!; done
    [[ ! -e $muster_state/stopping ]]
  fi
}

# A job that loses a node ends as if it had failed. Ranks that a resize removed do not count.
worker_was_lost() {
  local size grown time name context
  muster_read_size size
  grown=$(cat "$muster_state/grown" 2>/dev/null) || grown=0
  # With the broker gone there is no result, and no one to ask.
  flux getattr rank >/dev/null 2>&1 || exit 0
  while read -r time name context; do
    [[ $name == offline && $time =~ ^([0-9]+)\.([0-9]{3}) ]] || continue
    time=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
    ((time >= attempt_began && time >= grown)) || continue
    [[ $context =~ [0-9]+ ]] || continue
    ((BASH_REMATCH[0] < ${size:-${muster[ceiling]}} || BASH_REMATCH[0] >= ${muster[ceiling]})) && return 0
  done < <(flux resource eventlog 2>/dev/null || flux kvs eventlog get resource.eventlog)
  return 1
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
drainer=$!
if muster_run_attempts run worker_was_lost; then
  muster_report exitCode "$muster_code" ended "$(muster_now_ms)"
  ((muster_code == 0)) || explain_failure
  tell_workers
fi
kill "$drainer" 2>/dev/null
exit 0
