# shellcheck shell=bash
# The launcher of a runtime that needs no cluster. It runs the command once, in this pod.
# FAKE_WORKER names the folder of a worker's scripts, and a file "lost" makes the next failure look like a lost worker.

muster_prepare() {
  [[ ! $FAKE_UNUSABLE ]] || muster_fail StartFailed "$FAKE_UNUSABLE"
}

run_command() {
  "${muster_words[@]}" &
  muster_track_work $!
  wait $! 2>/dev/null
}

was_worker_lost() {
  rm lost 2>/dev/null
}

muster_run_work() {
  muster_split_command
  muster_set_for_post fromLauncher "a b"
  : >"$muster_ready_file"
  muster_run_attempts run_command was_worker_lost || return
  [[ $FAKE_WORKER ]] || return
  "$BASH" -p "$FAKE_WORKER/finish.sh" 1 >"$muster_dir/posts"
  muster_relay_posts "$muster_dir/posts"
}

muster_run_worker() {
  [[ ! $FAKE_GIVE_UP ]] || muster_give_up "$FAKE_GIVE_UP"
  : >"$muster_ready_file"
  muster_idle
}
