# shellcheck shell=bash
# Tells the operator what the work is waiting for, while it runs. notice.ts has the format, and how it travels.
# The kubelet passes on only a few notices, so each silence must last twice as long as the last one that was told.

notice='' notice_serial=0 quiet_seconds=60 is_quiet=''

print_task_notice() {
  local ended running
  [[ $first_ended && ! $cause ]] && ((now - first_ended_at > 10 && ${#endings[@]} < task_count)) || return 0
  sort_tasks
  printf ' endedTasks=%s runningTasks=%s endedSince=%s' "$(format_tasks "${ended[@]}")" "$(format_tasks "${running[@]}")" "$first_ended_at"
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
  # The list of tasks is made again only when it has changed, and at most every ten seconds.
  if [[ ! $is_active || $cause ]]; then
    task_notice='' task_notice_count=0
  elif [[ $first_ended ]] && ((${#endings[@]} != task_notice_count && now - first_ended_at > 10 && now % 10 == 0 || ${#task_notice} == 0 && now - first_ended_at > 10)); then
    task_notice=$(print_task_notice) task_notice_count=${#endings[@]}
  fi
  text+=$task_notice
  [[ $is_active && $cause ]] && ((now - stopping_since > failure_seconds + 1)) && text+=" stoppingSince=$stopping_since"
  [[ $waiting_since ]] && ((now > waiting_since + 1)) && text+=" waitingSince=$waiting_since"
  [[ $text || $notice ]] || ((attempt > 1)) || return 0
  [[ $notice != "attempts=$attempt$text" ]] || return 0
  notice="attempts=$attempt$text"
  echo "serial=$((++notice_serial)) $notice" >"$muster_dir/notice.new" && mv -f "$muster_dir/notice.new" "$muster_dir/notice"
}
