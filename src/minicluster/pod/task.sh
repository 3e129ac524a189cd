#!/bin/bash
# Every task runs under this script, which tells the lead what the task prints and how it ends: see frames.sh.
# The launcher knows only this first process. The task and its monitor have process groups of their own, so a launcher
# that kills its children at once cannot take away the task's time to save its state, nor the news of its end.
# Usage: task.sh task|direct|launcher COMMAND...
# With `direct` the frames go to the pod's pipe for the collector, and not through the launcher. A `launcher` is a
# program on the lead that starts its own tasks.
# shellcheck disable=SC2329 # Some functions are called by traps.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/environment.sh"
source "$muster_files/flood-send.sh"
source "$muster_files/task-output.sh"

muster_task_files=$muster_tasks/$$

muster_describe_task() {
  local muster_rank muster_count muster_local
  muster_task=- muster_task_count=1
  [[ $1 != launcher ]] || return 0
  # shellcheck disable=SC2086
  set -- ${muster[taskVariables]}
  muster_rank=$1 muster_count=$2 muster_local=$3
  muster_task=${!muster_rank} muster_task_count=${!muster_count}
  muster_use_own_exports
  export MUSTER_TASK=$muster_task MUSTER_TASKS=$muster_task_count MUSTER_LOCAL_TASK=${!muster_local}
}

muster_choose_log_file() {
  [[ ${muster[logDirectory]} ]] || return 0
  local folder=${muster[logDirectory]}/attempt-${MUSTER_ATTEMPT:-1}
  PATH=$muster_own_path mkdir -p -- "$folder"
  muster_log_file=$folder/task-$muster_task.log
  [[ $muster_task != - ]] || muster_log_file=$folder/launcher.log
  : >>"$muster_log_file"
}

# Sends a frame, and keeps a copy for settle.sh to send again.
muster_send_news() {
  muster_send "$1" "$muster_task" "${@:2}" >>"$muster_task_files.frames.0"
  muster_send "$1" "$muster_task" "${@:2}" >&"$muster_frames"
} 2>/dev/null

muster_monitor_task() {
  local muster_code muster_ending muster_kills muster_time
  muster_count_memory_kills muster_kills
  set -m
  (
    trap - PIPE
    exec "$@" {muster_frames}>&-
  ) <&0 &
  set +m
  exec >/dev/null 2>&1
  [[ $PMIX_SERVER_URI21 =~ :[0-9]+$ ]]
  echo "$! $$ ${PMI_FD:-${BASH_REMATCH[0]:--}}" >"$muster_task_files.task"
  # The other tasks may have been told to stop before this one was there.
  if read -r muster_ending <"$muster_tasks/stopped" && [[ $muster_ending && $muster_ending == "$MUSTER_ATTEMPT" ]]; then
    muster_ask_task_to_stop "$muster_task_files" lead "${muster[graceSeconds]}"
  fi
  wait $!
  muster_code=$?
  muster_time=${EPOCHREALTIME:-$(PATH=$muster_own_path muster_now_ms)000}
  if ! read -r muster_ending _ <"$muster_task_files.stop"; then
    muster_ending=own
    ((muster_code != 0)) && muster_has_memory_kills_since "$muster_kills" && muster_ending=memory && muster_note_memory_kills
  fi
  echo "$muster_code" >"$muster_task_files.code"
  muster_send_news end "$muster_code" "${muster_time/[.,]/} $muster_ending"
  # A launcher is done even if a daemon that it started keeps its output open.
  if [[ $muster_task == - ]]; then { muster_pause 1 && kill -XFSZ $$; } {muster_frames}>&- & fi
}

muster_run_task() {
  local muster_out
  { muster_monitor_task "$@" 2>&1 >&"$muster_out" {muster_out}>&- | muster_relay_stream 2 >&"$muster_frames" {muster_out}>&-; } \
    {muster_out}>&1 | muster_relay_stream 1
  : >"$muster_task_files.closed"
}

muster_forward() {
  local pid
  read -r pid _ <"$muster_task_files.task" && kill "-$1" -- "-$pid"
} 2>/dev/null

muster_send_stopping() {
  local cause
  read -r cause _ <"$muster_task_files.stop" && muster_send stopping "$muster_task" 0 "$cause"
} 2>/dev/null

muster_read_own_exports
muster_describe_task "$1"
[[ $1 != direct ]] || exec 1<>"$muster_collector_pipe"
shift
muster_choose_log_file

for muster_signal in HUP INT QUIT USR1 USR2 ALRM XCPU URG; do
  # shellcheck disable=SC2064
  trap "muster_forward $muster_signal" "$muster_signal"
done
# The launcher's signal to stop becomes a request, so that the task gets one signal, however many ask for it.
trap 'muster_ask_task_to_stop "$muster_task_files" launcher "${muster[graceSeconds]}"; muster_ring supervisor' TERM "${muster[stopSignal]}"
# These two come from the supervisor, which cannot reach this process's output.
trap muster_send_stopping VTALRM
trap 'muster_send waiting "$muster_task"' PROF
trap 'muster_is_released=1' XFSZ
trap '' PIPE

# A process group in the background would be stopped if it used the terminal. This input is as silent as the terminal.
[[ $muster_task != - ]] || exec <>"$muster_dir/never"
exec {muster_frames}>&1
muster_send_news start "$muster_task_count" "$MUSTER_POD_NAME $MUSTER_NODE_NAME"
set -m
muster_run_task "$@" <&0 &
muster_runner=$!
set +m
while [[ ! $muster_is_released ]] && kill -0 "$muster_runner"; do wait "$muster_runner"; done 2>/dev/null

read -r muster_code 2>/dev/null <"$muster_task_files.code" || muster_code=1
if [[ $muster_code == 0 && ! -e $muster_task_files.stop ]]; then
  # What a task that succeeded has left running is not ours to stop.
  : >"$muster_task_files.task"
elif [[ ${muster[launcherKillsAtOnce]} ]]; then
  # The other tasks' last output would be cut off, so this waits for the lead to end the launcher.
  while kill -0 "$PPID" 2>/dev/null; do muster_pause 0.5; done
fi
exit "$muster_code"
