# shellcheck shell=bash
# A Flux worker. It finds the lead, starts a broker, and starts another whenever that one ends, until the pod is removed.

# Makes the pod unready while it has no lead. Kueue would evict the Job for that, even while its results wait.
muster_leave() {
  [[ ! -e $muster_ready_file || -s ${muster[facts]}/workload ]] || rm -f "$muster_ready_file"
}

# Leaves an address at which the lead listens in muster_lead. A name looked up too early may be cached as
# missing for half a minute, so the address from the operator has a head start and is always tried first.
muster_find_lead() {
  local ip began=$SECONDS tries=0
  muster_lead=
  # With flux.brokerConfig the lead may be anywhere, so the broker is left to find it.
  [[ ${muster[leadAddress]} ]] || return 0
  while :; do
    muster_read_lead_ip ip
    if [[ $ip ]] && muster_is_listening "$ip" "${muster[leadPort]}"; then
      muster_lead=$ip
      return
    fi
    # If the operator has given an address, the name matters only when the operator has missed a change of lead.
    if [[ ${muster[remote]} ]] || ((SECONDS - began >= 2 && (${#ip} == 0 || ++tries % 5 == 0))); then
      if muster_is_listening "${muster[leadAddress]}" "${muster[leadPort]}"; then
        muster_lead=${muster[leadAddress]}
        [[ $ip ]] && muster_is_listening "$ip" "${muster[leadPort]}" && muster_lead=$ip
        return
      fi
    fi
    muster_pause 0.05
    muster_pause_before_next_try "$began"
    ((SECONDS - began > 8)) && muster_leave
  done
}

# Copies the configuration, as the hooks left it, with the lead's name replaced by its address.
muster_write_worker_config() {
  local file text named=tcp://${muster[leadAddress]}: numbered=tcp://$muster_lead:
  rm -rf "$1" && mkdir "$1" || return
  for file in "$cfg"/*; do
    [[ -f $file ]] || continue
    text=$(<"$file")
    printf '%s\n' "${text//$named/$numbered}" >"$1/${file##*/}"
  done
}

# Follows the broker's log, and succeeds if it joins before the log ends or has been silent for two seconds.
muster_sees_join() {
  local log reader line
  exec {log}< <(
    echo "$BASHPID"
    FLUX_URI=local://$muster_socket exec flux dmesg --follow 2>&1
  )
  read -r reader <&"$log"
  while read -r -t 2 line <&"$log" && [[ $line != *rc1-success* ]]; do :; done
  kill "$reader" 2>/dev/null
  exec {log}<&-
  [[ $line == *rc1-success* ]]
}

muster_has_seen_quorum() {
  [[ $(FLUX_URI=local://$muster_socket timeout 5 flux dmesg 2>&1) == *'quorum->run'* ]]
}

# Marks the pod ready once its broker has joined. A broker takes minutes to give up on a lead that was
# killed, so this then ends it as soon as the lead is known to be gone.
muster_watch_broker() {
  local misses=0 ip checked=$SECONDS has_quorum=''
  until [[ -S $muster_socket ]] && muster_sees_join; do
    muster_pause 0.1
    [[ $muster_lead ]] && ((SECONDS - checked > 2)) && checked=$SECONDS &&
      ! muster_is_listening "$muster_lead" "${muster[leadPort]}" && muster_abandon_broker && return
  done
  : >"$muster_ready_file"
  : >"$muster_dir/had-joined"
  [[ $muster_lead ]] || return 0
  misses=0
  # The more workers there are, the less often each one checks on the lead.
  while muster_pause $((3 + ${muster[ceiling]} / 100)); do
    [[ $has_quorum ]] || { muster_has_seen_quorum && has_quorum=1; }
    if ! muster_is_listening "$muster_lead" "${muster[leadPort]}"; then
      ((++misses))
    elif ((misses > 1)) && [[ ! $has_quorum ]] && ! muster_has_tasks; then
      # Flux does not send again what a broken connection has dropped, so the lead may never hear that this broker is up.
      misses=4
    else
      misses=0
    fi
    muster_read_lead_ip ip
    if ((misses >= 4)) || { ((misses > 0)) && [[ $ip && $ip != "$muster_lead" ]]; }; then
      muster_abandon_broker
      return
    fi
  done
}

muster_abandon_broker() {
  muster_say "the lead is gone; waiting for the next"
  : >"$muster_dir/abandoned"
  muster_abandon_work
  return 0
}

# Usage: muster_await_own_fate ADDRESS. ADDRESS is that of a lead which this pod gave up.
# If that lead answers again, it was this pod that was cut off, and another pod may have its rank by now. A new broker
# would push that one out. So this leaves the kubelet time to reach the API server again, and to stop a replaced pod.
muster_await_own_fate() {
  local deadline=$((SECONDS + 45))
  [[ $1 && $1 == "$muster_lead" && $1 != "${muster[leadAddress]}" ]] || return 0
  muster_say "the lead answers again; joining in 45 seconds, unless this pod has been replaced"
  while ((SECONDS < deadline)); do
    muster_is_in stopping && exit "$muster_lost_code"
    muster_pause 1
  done
}

muster_run_worker_broker() {
  local muster_config=$cfg muster_watcher muster_status muster_former_lead=
  [[ ! -e $muster_dir/abandoned || ! -e $muster_dir/had-joined ]] || muster_former_lead=$muster_lead
  rm -f "$muster_dir/had-joined" "$muster_dir/abandoned"
  muster_stop_tasks launcher "${muster[graceSeconds]}"
  muster_forget_tasks
  muster_find_lead
  muster_leave
  muster_await_own_fate "$muster_former_lead"
  if [[ $muster_lead != "${muster[leadAddress]}" && -d $cfg ]]; then
    muster_config=$muster_dir/config
    muster_write_worker_config "$muster_config"
  fi
  muster_start_broker "$muster_config"
  muster_watch_broker &
  muster_watcher=$!
  muster_await_broker
  muster_status=$?
  [[ -e $muster_dir/abandoned ]] && muster_status=0 && wait "$muster_watcher"
  kill "$muster_watcher" 2>/dev/null
  # A broker that ends in good order usually does so because the work has ended. The pod is about to be removed then,
  # so it is left ready, and status does not report a worker that is joining.
  muster_has_work_ended || [[ $muster_status == 0 && ! -e $muster_dir/abandoned ]] || muster_leave
  return "$muster_status"
}

# Runs the post hook, and ends this pod with success.
muster_complete_worker() {
  "$BASH" -p "$muster_files/finish.sh" "$muster_index" >/dev/null
  muster_report exitCode 0
  exit 0
}

muster_run_worker() {
  local muster_crashes=0 muster_status muster_ending muster_began
  while :; do
    muster_began=$SECONDS
    muster_run_worker_broker
    muster_status=$?
    muster_ending="its broker $(muster_describe_exit "$muster_status")"
    if muster_is_in stopping; then
      exit "$muster_lost_code"
    elif muster_has_work_ended; then
      # The remote side of a burst has no lead, so its first pod ends its Job.
      [[ $muster_index == 0 ]] && muster_complete_worker
      muster_idle
    elif ((muster_status == 0)); then
      muster_crashes=0
    elif [[ ${muster[completeWorkers]} && $muster_index != 0 ]] &&
      { [[ ! $muster_lead ]] || muster_is_listening "$muster_lead" "${muster[leadPort]}"; }; then
      muster_complete_worker
    elif [[ -e $muster_dir/had-joined ]] && ((muster_status > 128)); then
      # A broker that was killed leaves its tasks behind, and only a new pod is sure to be rid of them.
      muster_give_up "$muster_ending" "$muster_status"
    elif [[ -e $muster_dir/had-joined ]] && ((SECONDS - muster_began > 60)); then
      muster_crashes=0
    elif ((++muster_crashes >= 3)); then
      muster_give_up "$muster_ending, three times in a row" "$muster_status"
    fi
    muster_pause 0.5
  done
}
