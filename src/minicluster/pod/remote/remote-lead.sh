# shellcheck shell=bash
# The lead's side of the remote shell. It defines what attempts.sh needs, except muster_start_tasks, which the runtime
# builds on muster_work_in_pods. A pod counts as lost when its connection has ended, or another has taken its place.

muster_serve_self() {
  local muster_id muster_text muster_queue
  mkfifo "$muster_pods/queue.$BASHPID"
  exec {muster_queue}<>"$muster_pods/queue.$BASHPID"
  echo "$BASHPID $MUSTER_POD_IP 0" >"$muster_pods/0"
  while read -r -u "$muster_queue" muster_id; do
    muster_id=${muster_id#+}
    muster_text=$(<"$muster_requests/$muster_id") && muster_obey "$muster_id" "$muster_text" {muster_queue}<&-
  done 2>/dev/null
}

muster_listen_for_workers() {
  grep --line-buffered -q . <<<. 2>/dev/null || { echo "the image needs GNU grep" >&2 && return; }
  muster_listen "${muster[leadPort]}" accept.sh "$(muster_make_nonce)"
}

muster_open_remote_shell() {
  mkdir "$muster_pods" "$muster_requests"
  (
    trap - INT QUIT
    muster_serve_self
  ) &
  ((muster_last_rank > 0)) || return 0
  muster_listen_for_workers </dev/null 2>"$muster_dir/listener-errors" &
  muster_listener=$!
}

# Lists each pod's connection in muster_connections. It fails at the first pod that is not connected.
muster_read_connections() {
  local muster_rank
  muster_connections=
  for ((muster_rank = 0; muster_rank <= muster_last_rank; muster_rank++)); do
    muster_find_pod "$muster_rank" || return
    muster_connections+="$muster_connection "
  done
}

# After the first attempt each pod must also answer, since one may be leaving, or be on a node that has gone silent.
muster_await_pods() {
  local muster_began=$SECONDS
  until muster_read_connections && { ((muster_attempts == 0)) || muster_run_in_pods 0 "$muster_last_rank" 0 muster_is_staying; }; do
    muster_is_in running || return
    [[ ! $muster_listener ]] || kill -0 "$muster_listener" 2>/dev/null ||
      muster_fail StartFailed "the lead cannot listen for its workers: $(tail -n 1 "$muster_dir/listener-errors")"
    if ((SECONDS - muster_began < 10 && muster_attempts == 0)); then muster_pause 0.03; else muster_pause 0.3; fi
  done
  muster_first_connections=$muster_connections
  : >"$muster_ready_file"
  [[ ! -e $muster_abort_file ]] || rm "$muster_abort_file"
}

# A pod that has failed for good, as for lack of memory, also ends its connection. Only its replacement shows that
# it was lost, so this waits for that, while the other pods' tasks stop.
muster_was_pod_lost() {
  muster_run_in_pods 0 "$muster_last_rank" 0 muster_is_staying && muster_read_connections &&
    [[ $muster_connections == "$muster_first_connections" ]] && return 1
  muster_signal_tasks
  muster_await_pods
  return 0
}

# Usage: muster_settle ACTION SECONDS
muster_settle() {
  muster_run_in_pods 0 "$muster_last_rank" $(($2 + 15)) muster_settle_pod "$MUSTER_ATTEMPT" "$@"
}

muster_signal_tasks() {
  muster_settle signal "${muster[graceSeconds]}"
}

# muster_settle comes next, and ends whatever is left.
muster_abort_tasks() {
  : >"$muster_abort_file"
}

muster_ask_launcher() {
  [[ ${muster_verdict[outcome]} != none || ${muster_verdict[message]} || ! $muster_first_failure ]] ||
    muster_note="the launcher $(muster_describe_exit "${muster_first_failure% *}") before it had started any task; see the log"
}

muster_tell_workers() {
  muster_run_in_pods 1 "$muster_last_rank" 0 muster_finish_pod
  [[ $muster_first_failure ]] || return 0
  echo "muster: the post hook of rank ${muster_first_failure#* } $(muster_describe_exit "${muster_first_failure% *}")" >"$muster_dir/posts"
  muster_relay_posts "$muster_dir/posts"
}

# The runtime's muster_check_work runs first, with the command in muster_words. It may fail the start.
muster_run_work() {
  local muster_words
  muster_open_remote_shell
  muster_split_command
  muster_check_work
  muster_run_attempts || return
  [[ ${muster[tellWorkers]} ]] && muster_tell_workers
}
