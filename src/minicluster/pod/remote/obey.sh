# shellcheck shell=bash
# How a pod carries out the lead's requests. The lead is one such pod too.
# shellcheck disable=SC2329 # Requests call these functions by name.

# Every process of the work has this variable, so that what an attempt leaves running can be found. It differs from pod
# to pod, since pods with hostPID see each other's processes.
muster_work_mark=MUSTER_WORK_IN_$muster_index=${muster[owner]}

# Usage: muster_carry_out ID COMMAND
# Job control gives the command a process group of its own, since Intel's Hydra kills its whole group when it fails.
muster_carry_out() {
  set -m
  (eval "$2") 2>&1 &
  set +m
  wait $!
  muster_send reply - "$1" "$muster_index $?"
} </dev/null 1<>"$muster_collector_pipe" 2>/dev/null

# Usage: muster_obey ID COMMAND
# The work runs in the background. Any other request is done before the next is read, so a late one cannot disturb
# the next attempt.
muster_obey() {
  if [[ $2 != 'muster_work '* ]]; then
    muster_carry_out "$@"
    return
  fi
  # While this file has a line, a pod that is being stopped stays until the lead has all of its news.
  muster_is_lead || echo "$1" >"$muster_dir/attempt"
  (
    trap - INT QUIT
    [[ ! $muster_socket ]] || exec {muster_socket}<&-
    muster_carry_out "$@"
  ) &
}

# Usage: muster_work FOLDER ATTEMPT LEAD LEAD_EXPORTS TASKS COMMAND... TASKS is empty unless the lead has counted them.
muster_work() {
  local muster_entry muster_entries
  if ! muster_is_lead; then
    cd -- "$1" 2>/dev/null || :
    IFS=$'\036' read -r -d '' -a muster_entries < <(printf %s "$4")
    for muster_entry in "${muster_entries[@]}"; do export "${muster_entry:2}" 2>/dev/null; done
    muster_read_own_exports
    MUSTER_LEAD_EXPORTS=$4
    muster_use_own_exports
  fi
  export MUSTER_ATTEMPT=$2 MUSTER_LEAD=$3 "${muster_work_mark?}"
  muster_task_total=${5:-$muster_task_total}
  muster_limit_threads
  "${@:6}"
}

# Kills the launcher's processes, and those that the tasks left in the background. The tasks must be gone already.
muster_end_leftovers() {
  local muster_file muster_pids=()
  while read -r muster_file; do
    muster_pids+=("${muster_file//[^0-9]/}")
  done < <(grep -lzxF -- "$muster_work_mark" /proc/[0-9]*/environ 2>/dev/null)
  muster_kill_trees "${muster_pids[@]}"
  muster_is_lead || : >"$muster_dir/attempt"
}

# Usage: muster_settle_pod ATTEMPT ARGUMENT... The arguments are those of settle.sh.
muster_settle_pod() {
  MUSTER_ATTEMPT=$1 "$BASH" -p "$muster_files/settle.sh" "${@:2}"
  [[ $2 == signal ]] || muster_end_leftovers
}

muster_is_staying() {
  muster_is_in running
}

# The lead reports a post hook that has failed, so the line that says so is left out here.
muster_finish_pod() {
  "$BASH" -p "$muster_files/finish.sh" "$muster_index" | grep -av '^muster: '
  return "$(<"$muster_dir/post-status")"
}
