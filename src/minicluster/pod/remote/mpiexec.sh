# shellcheck shell=bash
# Runs an MPI launcher in the lead, which reaches the other pods through rsh.sh. The runtime defines
#   muster_configure_mpi   Exports the variables with which a bare launcher spans the pods.
#   muster_mpiexec         Replaces the shell with the launcher, which gets its arguments.
# It may also replace muster_read_launcher_line, which gets each line that the launcher prints, and fails to hide one.
# shellcheck disable=SC2329 # Requests call some of these functions by name.

# Usage: muster_write_hostfile FORMAT. The format takes a pod's address, which needs no DNS, and its number of tasks.
muster_write_hostfile() {
  local muster_rank
  for ((muster_rank = 0; muster_rank <= muster_last_rank; muster_rank++)); do
    muster_find_pod "$muster_rank"
    muster_find_share "$muster_rank"
    echo "$muster_address" >&3
    # shellcheck disable=SC2059
    printf "$1\n" "$muster_address" "$muster_share"
  done >"$muster_dir/hostfile" 3>"$muster_dir/addresses"
}

# Whether each task can have a CPU to itself. That is so if the pod has reserved all the CPUs that it may use, as
# under the kubelet's static CPU policy. Otherwise the pods of one node would bind their tasks to the same few CPUs.
muster_may_bind() {
  local muster_range muster_count=0 IFS=,
  [[ ${muster[reservesCores]} ]] && ((muster_task_total == ${muster[cores]} * ${muster[size]})) || return 1
  # Some versions of nproc report the limit, so the kernel is asked.
  [[ $(</proc/self/status) =~ Cpus_allowed_list:[[:space:]]*([0-9,-]+) ]] || return 1
  for muster_range in ${BASH_REMATCH[1]}; do ((muster_count += ${muster_range#*-} - ${muster_range%-*} + 1)); done
  ((muster_count == ${muster[cores]}))
}

# Usage: muster_run_daemon LINE
# The tasks of a user's own launcher do not run under task.sh, so the supervisor is shown their daemon instead.
muster_run_daemon() {
  [[ ${muster[mode]} == launcher ]] || exec "$BASH" -pc "$1"
  local muster_task_files=$muster_tasks/$BASHPID muster_cause muster_pid muster_status
  trap 'read -r muster_cause _ <"$muster_task_files.stop" && muster_send stopping - 0 "$muster_cause"' VTALRM
  (
    trap - INT QUIT
    exec "$BASH" -pc "$1"
  ) &
  muster_pid=$!
  echo "$muster_pid $BASHPID -" >"$muster_task_files.task"
  until wait "$muster_pid"; muster_status=$?; ! kill -0 "$muster_pid"; do :; done 2>/dev/null
  [[ -e $muster_task_files.stop ]] || rm -f "$muster_task_files.task"
  return "$muster_status"
}

muster_read_launcher_line() {
  :
}

# Once the attempt is over, the launcher would only complain of the daemons that are being killed.
muster_relay_launcher() {
  local muster_line
  while IFS= read -r muster_line; do
    muster_read_launcher_line "$muster_line" && [[ ! -e $muster_abort_file ]] && printf '%s\n' "$muster_line"
  done
}

# Usage: muster_run_mpi COMMAND...
muster_run_mpi() {
  local muster_quoted muster_words=()
  muster_configure_mpi
  if [[ ${muster[mode]} == launcher ]]; then
    exec "$BASH" -p "$muster_files/task.sh" launcher "$BASH" -c '"$@"' muster "$@"
  fi
  # To a launcher, an argument that is a colon would end this command and begin another.
  printf -v muster_quoted '%q ' exec "$@"
  muster_split "${muster_expanded[launcherFlags]}"
  muster_mpiexec "${muster_words[@]}" "$BASH" -p "$muster_files/task.sh" direct "$BASH" -c "$muster_quoted" \
    > >(muster_relay_launcher) 2>&1
}

muster_list_unused_pods() {
  local muster_rank
  for ((muster_rank = 1; muster_rank <= muster_last_rank; muster_rank++)); do
    [[ -e $muster_pods/used.$muster_rank ]] || echo "$muster_rank"
  done
}

muster_start_tasks() {
  muster_work_in_pods 0 0 muster_run_mpi "${muster_words[@]}"
}
