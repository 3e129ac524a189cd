# shellcheck shell=bash
# Puts what judge.sh knows of an attempt into words, for attempts.sh. A verdict has these fields:
#   outcome    `success`, `failure`, `lost` if a pod left, `stall`, or `none` if the tasks' news does not explain it
#   code, reason, message, task, taskCode, pod, node, signal, output     The values for the report
#   isComplete   Every task's end and all of its output have arrived
#   mayBeLost    The tasks' news does not rule out that a lost pod was the cause

declare -A verdict

# Usage: format_tasks NUMBER... Prints sorted numbers as ranges, such as 0-2,5. A long list is cut short.
format_tasks() {
  local first=$1 last=$1 task text=
  for task in "${@:2}" ''; do
    [[ $task ]] && ((task == last + 1)) && last=$task && continue
    ((first == last)) && text+=,$first || text+=,$first-$last
    first=$task last=$task
    ((${#text} < 60)) || break
  done
  echo "${text#,}"
}

# Leaves the tasks that have ended in `ended`, and the others in `running`.
sort_tasks() {
  local task
  ended=() running=()
  for ((task = 0; task < task_count; task++)); do
    if [[ ${endings[$task]} ]]; then ended+=("$task"); else running+=("$task"); fi
  done
}

# Usage: add_last_error TASK. A last message on standard error overtakes what is still on its way of standard output,
# and would be pushed out by that. This adds it to the caller's `text` then.
add_last_error() {
  local error=${last_error[$1]//\\0000/} quoted=$text
  [[ $error ]] && ((${last_output_at[$1]} - ${last_error_at[$1]} <= 5)) || return 0
  printf -v error %b "$error"
  ((${#last_error[$1]} < 500)) || [[ ${error%$'\n'} != *$'\n'* ]] || error=${error#*$'\n'}
  ((${#text} <= 1400)) || quoted=${text: -1400}
  error=${error%$'\n'}
  [[ $quoted == *"${error##*$'\n'}"* ]] || text=${text%$'\n'}$'\n'$error
}

# Usage: quote_output TASK. The text may begin within an escape or a line, so a long one loses its first line.
quote_output() {
  local text=${last_output[$1]//\\0000/}
  printf -v text %b "$text"
  add_last_error "$1"
  ((${#text} <= 1500)) || { text=${text: -1500} && text=${text#*$'\n'}; }
  text=${text%$'\n'}
  verdict[output]=${text//$'\n'/$'\037'}
}

# Usage: blame TASK [POD_AND_NODE]. Leaves the words that name it in `who`.
blame() {
  local place=${2:-${where[$1]}}
  if [[ $2 ]]; then quote_output -; else quote_output "$1"; fi
  verdict[pod]=${place% *} verdict[node]=${place#* }
  who="task $1 in pod ${verdict[pod]}"
  if [[ $1 == - ]]; then who=''; else verdict[task]=$1; fi
}

# Usage: describe_failure CODE HOW
describe_failure() {
  local how
  how=$(muster_describe_exit "$1")
  verdict[taskCode]=$1
  [[ $how != *SIG* ]] || verdict[signal]=SIG${how##*SIG}
  if [[ $2 == memory ]]; then
    verdict[reason]=OutOfMemory
    (($1 == 137)) && how="was killed for lack of memory" || how+=" after a process in that pod was killed for lack of memory"
    who=${who:-the work in pod ${verdict[pod]}}
  fi
  verdict[message]=${who:+$who $how}
}

# Leaves the task that failed first in `first`. Another task may notice that failure and exit before its end is noted,
# so a task that was killed for memory or by a signal other than SIGABRT or SIGPIPE comes before one that exited.
find_first_failure() {
  local task code time weight first_time first_weight=0
  first=
  for task in "${!endings[@]}"; do
    code=${codes[$task]} time=${endings[$task]% *} weight=1
    [[ $code != 0 && (${endings[$task]} == *own || ${endings[$task]} == *memory) ]] || continue
    ((code > 128 && code < 160 && code != 134 && code != 141)) && weight=2
    ((code == 137)) && [[ ${endings[$task]} == *memory ]] && weight=3
    ((weight > first_weight || (weight == first_weight && time < first_time))) || continue
    first=$task first_time=$time first_weight=$weight
  done
  [[ $first ]]
}

explain_failure() {
  local task code job how place
  verdict[outcome]=failure verdict[code]=${codes[$first]}
  if [[ $first == - && $failed_job ]]; then
    read -r task code job how place <<<"$failed_job"
    blame "$task" "$place"
    who="task $task of job $job in pod ${verdict[pod]}"
    describe_failure "$code" "$how"
    # Flux gives the highest code of all tasks, which may be that of one that it killed.
    [[ ${muster[mode]} != submit ]] || verdict[code]=$code
  else
    blame "$first"
    describe_failure "${codes[$first]}" "${endings[$first]#* }"
  fi
}

# Leaves the task that called MPI_Abort in `first`, and its error code in `abort_code`. Such a task waits to be killed
# with the others. Open MPI's launcher says which it was, and MPICH's library does in that task's output.
find_abort() {
  local pattern task
  first=${reported_abort% *} abort_code=${reported_abort#* }
  [[ ! $reported_abort ]] || return 0
  for pattern in 'called MPI_Abort\([^,]*, (-?[0-9]+)\)' 'Abort\((-?[0-9]+)\) on node'; do
    for ((task = 0; task < task_count; task++)); do
      [[ ${last_output[$task]} =~ $pattern ]] || continue
      first=$task abort_code=${BASH_REMATCH[1]}
      return 0
    done
  done
  return 1
}

explain_attempt() {
  local first abort_code who ended running
  if [[ $cause == leaving ]]; then
    verdict[outcome]=lost
  elif [[ $cause == stall ]]; then
    verdict=([outcome]=stall [reason]=NoOutput [message]="the work printed nothing for ${muster[stallSeconds]} s")
  elif [[ $cause == singletons ]]; then
    verdict=([outcome]=failure [message]="Open MPI 5 found no PMIx server, so each task ran alone; set runtime: openmpi")
  elif [[ $cause == deadlock ]]; then
    blame "$first_ended"
    verdict[outcome]=failure verdict[message]="$who exited with 0 without calling MPI_Init, in which task $cause_task waits for it"
  elif [[ $cause == launcher || $reported_abort ]] && find_abort; then
    blame "$first"
    verdict[outcome]=failure verdict[message]="$who called MPI_Abort with the error code $abort_code"
    verdict[code]=$((abort_code & 255)) verdict[taskCode]=$((abort_code & 255))
  elif find_first_failure; then
    explain_failure
  elif [[ $cause && $first_ended ]] && is_complete; then
    blame "$first_ended"
    verdict[outcome]=failure verdict[message]="the launcher stopped the other tasks after $who had exited with 0"
  elif [[ $cause ]] && is_complete; then
    verdict[outcome]=failure verdict[message]="the launcher stopped the tasks"
  elif is_complete || [[ ${endings[-]} && ! $cause ]]; then
    verdict[outcome]=success
  elif ((${#where[@]} > 0)); then
    sort_tasks
    [[ ${where[${running[0]:-none}]} ]] && blame "${running[0]}"
    verdict[message]="there is no news of how task $(format_tasks "${running[@]}") ended"
  fi
}

# Writes the verdict as a script, and then answers the process that waits for it.
give_verdict() {
  local field
  is_active=
  verdict=([outcome]=none)
  explain_attempt
  is_complete && verdict[isComplete]=1
  [[ ${verdict[outcome]} == failure && ! ${where[-]} ]] && ((${#endings[@]} == task_count)) || verdict[mayBeLost]=1
  [[ ! $has_lost_job ]] || verdict[hasLostJob]=1
  for field in "${!verdict[@]}"; do printf 'muster_verdict[%s]=%q\n' "$field" "${verdict[$field]}"; done >"$muster_dir/verdict"
  echo 1<>"$muster_dir/verdict-given"
}
