# shellcheck shell=bash
# Tells the operator what the work is waiting for, while it runs. notice.ts has the format, and how it travels.
# The kubelet passes on only a few notices, so each silence must last twice as long as the last one that was told.

# The readiness probe has the serial numbers up to 1 for notices of its own.
notice='' notice_serial=1 quiet_seconds=60 is_quiet=''

# Lists the tasks that have ended while others run on. The list is made again at most every ten seconds.
update_task_notice() {
  local ended running
  if [[ ! $is_active || $cause || ! $first_ended ]] || ((${#endings[@]} == task_count)); then
    task_notice='' listed_count=0 listed_at=0
  elif ((${#endings[@]} != listed_count && now > first_ended_at + 10 && now > listed_at + 10)); then
    sort_tasks
    listed_count=${#endings[@]} listed_at=$now
    task_notice=" endedTasks=$(format_tasks "${ended[@]}") runningTasks=$(format_tasks "${running[@]}") endedSince=$first_ended_at"
  fi
}

# The kubelet can lose the report of a pod that it evicts, so a lead that stays after the work tells the result early.
update_result_notice() {
  local until='' seconds=8
  result_notice=
  read -r _ until _ 2>/dev/null <"$muster_dir/results-wait"
  # Results that nobody has come for will wait for long.
  [[ ! $until || -e $muster_dir/results-lease ]] || seconds=1
  { { [[ $until || ! $is_active ]] && muster_has_reported exitCode; } || [[ $until ]]; } && ((now > ${result_seen_at:=$now} + seconds)) || return 0
  result_notice=${muster_reported[exitCode]:+ exitCode=${muster_reported[exitCode]}}
  result_notice+=${muster_reported[reason]:+ reason=${muster_reported[reason]}}${until:+ resultsUntil=$until}
}

# The collector calls this once a second.
update_notice() {
  local text=
  [[ $attempt && ${muster[mode]} != interactive ]] || return 0
  if [[ $is_active && ${muster[mode]} != batch* ]] && ((now - active_at > quiet_seconds)); then
    is_quiet=1 text+=" quietSince=$active_at"
  elif [[ $is_quiet ]]; then
    is_quiet='' quiet_seconds=$((quiet_seconds * 2))
  fi
  update_task_notice
  update_result_notice
  text+=$task_notice$result_notice
  [[ $is_active && $cause ]] && ((now - stopping_since > failure_seconds + 1)) && text+=" stoppingSince=$stopping_since"
  [[ $waiting_since ]] && ((now > waiting_since + 1)) && text+=" waitingSince=$waiting_since"
  [[ $text || $notice ]] || ((attempt > 1)) || return 0
  [[ $notice != "attempts=$attempt$text" ]] || return 0
  notice="attempts=$attempt$text"
  echo "serial=$((++notice_serial)) $notice" >"$muster_dir/notice.new" && mv -f "$muster_dir/notice.new" "$muster_dir/notice"
}
