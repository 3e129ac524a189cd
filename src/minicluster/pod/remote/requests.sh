# shellcheck shell=bash
# How a process in the lead has pods run a command. The command is a function of obey.sh, or of the runtime's launcher.
# What it prints goes to the collector. Its exit code follows as a frame, so it arrives after all of that output.

# This folder has a file for each rank, "CONNECTION ADDRESS START_TIME", and a pipe for each connection, which takes the
# ids of requests. A connection is known by the id of the process that serves it.
muster_pods=$muster_dir/pods
# This one has the text of each request, and a pipe for its replies.
muster_requests=$muster_dir/requests
# This file tells whatever waits for the work to stop waiting.
muster_abort_file=$muster_dir/aborted
# shellcheck disable=SC2034 # Not every script that sources this needs it.
muster_last_rank=$((${muster[size]} - 1))
muster_request_count=0

# Usage: muster_find_pod RANK. Sets muster_connection, muster_address and muster_start_time, if that pod is connected.
# shellcheck disable=SC2034
muster_find_pod() {
  IFS=' ' read -r muster_connection muster_address muster_start_time <"$muster_pods/$1" && kill -0 "$muster_connection"
} 2>/dev/null

# Stops waiting for pods whose connection has ended. A last reply may still be on its way, so each gets one more turn.
muster_drop_lost_pods() {
  local muster_rank
  for muster_rank in "${!muster_awaited[@]}"; do
    muster_find_pod "$muster_rank" && [[ $muster_connection == "${muster_awaited[muster_rank]}" ]] && continue
    [[ ${muster_awaited[muster_rank]} ]] || { unset 'muster_awaited[muster_rank]' && muster_is_cut_short=1 && continue; }
    muster_awaited[muster_rank]=
  done
}

# Usage: muster_await_replies SECONDS IS_WORK
muster_await_replies() {
  local muster_rank muster_exit muster_began=$SECONDS
  while ((${#muster_awaited[@]} > 0)); do
    [[ $2 && ($muster_is_cut_short || $muster_first_failure) ]] && return
    if muster_await_message "$muster_replies" 1; then
      muster_rank=${muster_message% *} muster_exit=${muster_message#* }
      unset 'muster_awaited[muster_rank]'
      ((muster_exit == 0)) || : "${muster_first_failure:=$muster_exit $muster_rank}"
    elif (($1 > 0 && SECONDS > muster_began + $1)) || [[ $2 && -e $muster_abort_file ]]; then
      muster_is_cut_short=1
      return
    else
      muster_drop_lost_pods
    fi
  done
}

# Usage: muster_run_in_pods FIRST_RANK LAST_RANK SECONDS COMMAND...     With 0 seconds there is no limit.
# It sets muster_first_failure to "CODE RANK" if the command fails in a pod, and muster_is_cut_short if a pod does not
# answer. It returns that code, or 1. The wait for `muster_work` ends at the first of these.
muster_run_in_pods() {
  local muster_id=$BASHPID$((++muster_request_count + 1000000)) muster_replies muster_rank muster_awaited=()
  muster_first_failure='' muster_is_cut_short=''
  printf '%q ' "${@:4}" >"$muster_requests/$muster_id"
  mkfifo "$muster_requests/$muster_id.replies"
  exec {muster_replies}<>"$muster_requests/$muster_id.replies"
  for ((muster_rank = $1; muster_rank <= $2; muster_rank++)); do
    muster_find_pod "$muster_rank" || { muster_is_cut_short=1 && continue; }
    muster_awaited[muster_rank]=$muster_connection
    muster_post "$muster_id" 1<>"$muster_pods/queue.$muster_connection"
  done
  muster_await_replies "$3" "$([[ $4 == muster_work ]] && echo 1)"
  exec {muster_replies}<&-
  rm -f "$muster_requests/$muster_id"{,.replies}
  [[ ! $muster_first_failure ]] || return "${muster_first_failure% *}"
  [[ ! $muster_is_cut_short ]]
}

# Usage: muster_work_in_pods FIRST_RANK LAST_RANK COMMAND...
# Runs a part of the work, in the lead's working directory and with what the lead's hooks have exported. The variables
# of the container are not sent, since each pod has its own, and some come from Secrets.
muster_work_in_pods() {
  local muster_entry muster_exports=''
  muster_read_own_exports
  for muster_entry in "${muster_own_exports[@]}"; do
    [[ $muster_entry != [12]* ]] || muster_exports+=$muster_entry$'\036'
  done
  muster_run_in_pods "$1" "$2" 0 muster_work "$PWD" "$MUSTER_ATTEMPT" "$MUSTER_LEAD" "$muster_exports" "${muster_task_total-}" "${@:3}"
}
