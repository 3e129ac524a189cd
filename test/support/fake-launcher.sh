# shellcheck shell=bash
# The launcher of a runtime that needs no cluster. It runs the command once, in this pod.
# FAKE_WORKER names the folder of a worker's scripts, and a file "lost" makes the next failure look like a lost worker.
# With FAKE_LATE_NEWS, all but the first frame arrive only after the launcher has ended.

muster_prepare() {
  [[ ! $FAKE_UNUSABLE ]] || muster_fail StartFailed "$FAKE_UNUSABLE"
}

muster_await_pods() {
  :
}

muster_start_tasks() {
  [[ $FAKE_LATE_NEWS ]] || { muster_run_tasks; return; }
  muster_run_tasks | { IFS= read -r muster_frame && printf '%s\n' "$muster_frame" && cat >late; }
}

muster_run_tasks() {
  local muster_task muster_holders=()
  for ((muster_task = 0; muster_task < ${muster[tasks]}; muster_task++)); do
    MUSTER_TASK=$muster_task MUSTER_TASKS=${muster[tasks]} "$BASH" -p "$muster_files/task.sh" task "${muster_words[@]}" &
    muster_holders+=($!)
  done
  wait "${muster_holders[@]}" 2>/dev/null
}

muster_settle() {
  [[ ! -e late ]] || cat late
  "$BASH" -p "$muster_files/settle.sh" "$@"
}

muster_signal_tasks() {
  muster_settle signal "${muster[graceSeconds]}"
}

muster_abort_tasks() {
  muster_settle signal 0
}

muster_ask_launcher() {
  :
}

muster_was_pod_lost() {
  rm lost 2>/dev/null
}

muster_run_work() {
  muster_split_command
  muster_set_for_post fromLauncher "a b"
  : >"$muster_ready_file"
  muster_run_attempts || return
  [[ $FAKE_WORKER ]] || return
  "$BASH" -p "$FAKE_WORKER/finish.sh" 1 >"$muster_dir/posts"
  muster_relay_posts "$muster_dir/posts"
}

muster_run_worker() {
  [[ ! $FAKE_GIVE_UP ]] || muster_give_up "$FAKE_GIVE_UP"
  : >"$muster_ready_file"
  muster_idle
}
