# shellcheck shell=bash
# The collector's view of one attempt. From the tasks' news it decides when the attempt must end, and gives the orders
# that attempts.sh carries out: `signal`, to stop every task, and later `abort`, to end those that are left.

# These are by task. An ending is "TIME HOW", as in its frame.
declare -A where endings codes is_stopping is_waiting last_output closed_streams
# These are by task too: the end of its standard error, when that came, and when any of its output last did.
declare -A last_error last_error_at last_output_at
# The time that the other tasks get when one has failed by itself, and no pod is lost.
failure_seconds=5

begin_attempt() {
  attempt=$1 is_active=1 task_count=0 closed_count=0
  where=() endings=() codes=() is_stopping=() is_waiting=() last_output=() closed_streams=() last_error=()
  # Why the attempt is ending: `failure`, `leaving`, `stall`, `deadlock`, `singletons` or `launcher`.
  cause='' cause_task='' stopping_since='' is_aborted='' reported_abort=''
  first_ended='' first_ended_at='' failed_job='' has_lost_job='' waiting_since='' leftover_seconds=0
  note_activity
}

order() {
  [[ ! $is_active ]] || echo "$1" 1<>"$muster_dir/orders"
}

# Usage: end_attempt CAUSE [TASK]. Only the first cause counts.
end_attempt() {
  [[ ! $cause ]] || return 0
  cause=$1 cause_task=$2 stopping_since=$now signalled_at=$now
  order signal
}

note_activity() {
  active_at=$now
}

# Usage: note_output TASK TEXT STREAM. Keeps the end of each task's output, for the report.
note_output() {
  # Open MPI 5 says this under a launcher that it cannot use, and then runs each task as a world of one.
  [[ $2 =~ launch\ application,\ +([0-9]+)\ singletons\ will ]] && ((BASH_REMATCH[1] > 1)) && end_attempt singletons
  if [[ $2 && $3 == 2 ]]; then
    last_error[$1]+=$2 last_error_at[$1]=$now
    ((${#last_error[$1]} < 500)) || last_error[$1]=${last_error[$1]: -500}
  fi
  last_output_at[$1]=$now
  if ((${#2} > 2000)); then last_output[$1]=${2: -2000}; else last_output[$1]+=$2; fi
  ((${#last_output[$1]} < 4000)) || last_output[$1]=${last_output[$1]: -2000}
}

note_closed() {
  ((++closed_count, closed_streams[$1]++))
  check_endings
}

is_complete() {
  ((task_count > 0 && ${#endings[@]} == task_count && closed_count == 2 * task_count))
}

# The result is recorded as soon as it is known, so that nothing that befalls the launcher can run finished work again.
check_endings() {
  is_complete || return 0
  if [[ $cause ]]; then
    [[ ! ${muster[launcherKillsAtOnce]} ]] || abort_attempt
  elif [[ $is_active && ! ${where[-]} ]]; then
    muster_end_work 0
  fi
}

abort_attempt() {
  [[ $is_aborted ]] || order abort
  is_aborted=1
}

# Usage: take_ending TASK CODE "TIME HOW"
take_ending() {
  [[ ! ${endings[$1]} ]] || return 0
  endings[$1]=$3 codes[$1]=$2
  case ${3#* } in
  own | memory)
    if (($2 != 0)); then
      end_attempt failure
    elif [[ ! $first_ended ]]; then
      first_ended=$1 first_ended_at=$now
    fi
    ;;
  *) take_stop "$1" "${3#* }" ;;
  esac
  check_endings
}

# Usage: take_stop TASK CAUSE
take_stop() {
  is_stopping[$1]=1
  if [[ $2 == leaving ]]; then end_attempt leaving "$1"; else end_attempt launcher; fi
}

# Usage: take_news KIND TASK NUMBER TEXT
take_news() {
  case $1 in
  start) where[$2]=$4 task_count=$3 ;;
  # On a busy node the signal may come late, and the task still has its full time.
  stopping)
    take_stop "$2" "$4"
    signalled_at=$now
    ;;
  end) take_ending "$2" "$3" "$4" ;;
  # A task that has ended will never call MPI_Init. The second report is sure to have been made after that end.
  waiting) [[ $first_ended ]] && ((++is_waiting[$2] > 1)) && end_attempt deadlock "$2" ;;
  job-failed) [[ ${failed_job#* * } == "${4%% *} "* || ($failed_job && ${muster[mode]} == batch*) ]] || failed_job="$2 $3 $4" ;;
  aborted) : "${reported_abort:=$2 $4}" ;;
  job-lost) has_lost_job=1 ;;
  esac
}

# Whether every task has answered the order to stop, which shows that no pod is lost.
have_all_answered() {
  local task
  ((${#where[@]} == task_count)) || return 1
  for task in "${!where[@]}"; do [[ ${is_stopping[$task]} || ${endings[$task]} ]] || return 1; done
}

# The attempt lasts until every task's output has closed, since a process that a task left running may be doing the work.
explain_leftovers() {
  ((task_count > 0 && ${#endings[@]} == task_count && ++leftover_seconds == 10)) || return 0
  say "every task has ended; waiting for a process that one of them left running in the background"
}

# The collector calls this once a second.
check_attempt() {
  [[ $is_active ]] || return 0
  if [[ ! $cause ]]; then
    muster_is_in stopping && end_attempt leaving
    [[ ${muster[stallSeconds]} ]] && ((now - active_at > ${muster[stallSeconds]})) && ! is_complete && end_attempt stall
    is_complete || [[ ${where[-]} ]] || explain_leftovers
    # A launcher whose disk is full may never return.
    is_complete && ((now - active_at > 30)) && muster_has_work_ended && abort_attempt
  elif ((now - signalled_at > ${muster[graceSeconds]} + 3)); then
    abort_attempt
  elif [[ $cause == @(failure|launcher|deadlock|singletons) ]] && ((now - stopping_since > failure_seconds)); then
    have_all_answered && ! muster_is_in stopping && abort_attempt
  fi
}
