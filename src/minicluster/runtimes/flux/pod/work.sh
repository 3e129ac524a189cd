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
source "$muster_files/pods.sh"
source "$muster_files/job-news.sh"

muster_nodes_at=$1
muster_program=("${@:2}")
muster_is_shut_down=

# After a shrink, a rerun that asked for as many nodes as before would wait for ever.
fit_program_to_size() {
  local size
  muster_read_size size
  [[ $size ]] && ((muster_nodes_at >= 0)) && ((muster_program[muster_nodes_at] > size)) && muster_program[muster_nodes_at]=$size
}

# Prints the type and the text of the exception that ended the latest job, if one did.
print_exception() {
  flux jobs -a -c 1 -no '{exception.type} {exception.note}' 2>/dev/null
}

# tasks.lua sends the output of such a job to the collector, which Flux would remark on.
submit_wrapped_tasks() {
  local muster_out muster_line
  {
    "${muster_program[@]}" 2>&1 >&"$muster_out" {muster_out}>&- | while IFS= read -r muster_line; do
      [[ $muster_line == *" redirected to $muster_collector_pipe" ]] || printf '%s\n' "$muster_line"
    done
    return "${PIPESTATUS[0]}"
  } {muster_out}>&1
}

muster_start_tasks() {
  local muster_exit
  ((muster_attempts == 1)) || fit_program_to_size
  muster_attempt_began=$(muster_now_ms)
  if [[ ${muster_program[3]} == launcher ]]; then
    "${muster_program[@]}"
  elif ((${#muster_program[@]} > 0)); then
    submit_wrapped_tasks
  else
    until [[ $muster_is_shut_down ]] || muster_is_in stopping; do muster_pause 0.5; done
  fi
  muster_exit=$?
  # If the broker has panicked or died, the work has no result. A panic sends the same signal as a shutdown.
  [[ $muster_is_shut_down ]] && flux dmesg | tail -n 100 | grep -qE ' broker\.(crit|alert|emerg)\[0\]' && exit 0
  ((muster_exit == 0)) || muster_has_work_ended || flux getattr rank &>/dev/null || exit 0
  # Without task.sh, only Flux knows that it stopped tasks which then exited with 0.
  if [[ $muster_exit == 0 && ${muster[mode]} == submit && ${muster_program[3]} == launcher ]]; then
    [[ $(flux jobs -a -c 1 -no '{result}') != @(FAILED|CANCELED|TIMEOUT) ]] || return 1
  fi
  return "$muster_exit"
}

muster_was_pod_lost() {
  [[ ! $muster_is_shut_down ]] && { [[ ${muster_verdict[hasLostJob]} ]] || muster_job_lost_worker "$muster_attempt_began"; }
}

muster_ask_launcher() {
  local type note
  if [[ $muster_is_shut_down ]]; then
    muster_note="the instance was shut down"
    return
  fi
  read -r type note < <(print_exception)
  [[ $type == deadlock || (${muster[mode]} != launcher && $type != task-failed && $note != PMI_Abort:\ aborted) ]] && muster_note=${note#-}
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

# An orderly shutdown takes over a second. It is of no use if the work's own jobs were the only ones, and all that Flux
# has stored goes with the pod.
can_skip_shutdown() {
  [[ ! ${muster[needsShutdown]} && ${muster[wrapTasks]} && ${muster_program[3]} != launcher && ${#muster_program[@]} != 0 ]] &&
    [[ -e $muster_dir/usual-options && $muster_code == 0 ]] &&
    (($(flux job last "[:$((${muster_reported[attempts]} + 1))]" | wc -l) == ${muster_reported[attempts]}))
} 2>/dev/null

# The broker is frozen first and killed last, so that neither it nor its modules complain of the other's end.
kill_instance() {
  local broker pid
  read -r broker <"$muster_dir/work" && kill -STOP "$broker" || return
  muster_read_processes
  muster_find_descendants "$broker"
  for pid in "${muster_found[@]}"; do [[ $pid == "$broker" || $pid == "$$" ]] || kill -KILL "$pid"; done
  kill -KILL "$broker"
  exit 0
} 2>/dev/null

# The broker sends SIGHUP on any shutdown.
trap 'muster_is_shut_down=1 muster_is_last_attempt=1' HUP

muster_choose_scheduler
: >"$muster_ready_file"
"$BASH" -p "$muster_files/drain.sh" </dev/null &
muster_drainer=$!
muster_listen_for_job_news

muster_run_attempts && tell_workers
kill "$muster_drainer" "$muster_listener" 2>/dev/null
muster_has_work_ended && can_skip_shutdown && kill_instance
exit 0
