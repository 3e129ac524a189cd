# shellcheck shell=bash
# An MPICH worker: it finds the lead, joins its rounds, and leaves a lead that has gone silent.

# Usage: muster_answers HOST. Whether a pod is up at that address. Hydra takes any connection for a proxy's, so its own
# ports cannot be probed. Port 1 is probed instead, since a pod that is up refuses the connection at once.
muster_answers() {
  # shellcheck disable=SC2016
  [[ $(LC_ALL=C timeout 2 "$BASH" -pc ': <>"/dev/tcp/$0/1" && echo open' "$1" 2>&1) =~ refused|^open$ ]]
}

# Usage: muster_read_peer VARIABLE PORT STATE
# Reads the address that the proxy's connection goes to. The proxy may have been given the lead's name, and that name
# may belong to a new lead by now.
muster_read_peer() {
  local remote state hex
  printf -v hex %04X "$2"
  while read -r _ _ remote state _; do
    [[ $state == "$3" && $remote == *:$hex ]] || continue
    printf -v "$1" %d.%d.%d.%d "0x${remote:6:2}" "0x${remote:4:2}" "0x${remote:2:2}" "0x${remote:0:2}"
    return
  done <<<"$(</proc/net/tcp)"
  return 1
}

# Usage: muster_has_successor ADDRESS IP_AT_FIRST
# Whether a new lead has replaced the one at ADDRESS. The operator says so by giving a new address. Without the
# operator, the lead's name must answer while the old address does not.
muster_has_successor() {
  local ip try
  muster_read_lead_ip ip
  [[ $ip && $ip != "$1" && $ip != "$2" ]] && muster_answers "$ip" && return
  for ((try = 0; try < 4; try++)); do
    muster_answers "$1" && return 1
    muster_answers "${muster[leadAddress]}" || return 1
  done
}

# Stops a proxy whose lead has gone silent. By itself it would wait minutes to connect, or for ever once it had connected.
# A silence may pass, so a lead that the proxy has reached is given up only when there is a new one.
muster_watch_proxy() {
  local TMPDIR=$muster_dir proxy port first peer connected=01 connecting=02
  while muster_pause $((2 + ${muster[size]} / 100)); do
    read -r proxy port first 2>/dev/null <"$muster_dir/proxy" || continue
    if muster_read_peer peer "$port" "$connected"; then
      muster_has_successor "$peer" "$first" || continue
    else
      muster_read_peer peer "$port" "$connecting" || continue
      muster_answers "$peer" && continue
      muster_read_peer peer "$port" "$connecting" || continue
    fi
    [[ $(<"$muster_dir/proxy") == "$proxy "* ]] && muster_abandon_work
  done
}

# Usage: muster_join_work ADDRESS. The round of work opens just after the roll call, unless that failed on another pod.
muster_join_work() {
  local began=$SECONDS
  until muster_join_round "$1" "$muster_work_port"; do
    ((SECONDS - began > 10)) && return 1
    muster_pause 0.02
  done
}

# A name that is looked up too early may be cached as missing, so the address from the operator is tried first.
muster_run_worker() {
  local muster_lead muster_lead_ip muster_began=$SECONDS muster_tries=0 muster_is_late muster_is_called
  muster_ask_mpiexec
  muster_watch_proxy &
  while muster_is_in running; do
    muster_read_lead_ip muster_lead_ip
    muster_lead=$muster_lead_ip
    ((SECONDS - muster_began >= 2)) && muster_is_late=1
    [[ $muster_is_late ]] && { [[ ! $muster_lead ]] || ((++muster_tries % 4 == 0)); } && muster_lead=${muster[leadAddress]}
    if [[ ! $muster_lead ]]; then
      :
    elif muster_join_round "$muster_lead" "$muster_call_port"; then
      muster_is_called=1
      muster_join_work "$muster_lead" && muster_is_called=
      continue
    elif [[ $muster_is_called ]]; then
      muster_join_round "$muster_lead" "$muster_work_port" && muster_is_called=
    elif [[ $muster_is_late && ! -e $muster_ready_file ]]; then
      muster_join_round "$muster_lead" "$muster_alarm_port" 0
    fi
    muster_pause_before_next_try "$muster_began"
  done
  muster_idle
}
