# shellcheck shell=bash
# An MPICH worker: it finds the lead, joins its rounds, and leaves a lead that has gone silent.

# Hydra takes any connection for a proxy's, so its ports cannot be probed. A pod that is there refuses port 1.
muster_answers() {
  # shellcheck disable=SC2016
  [[ $(LC_ALL=C timeout 2 "$BASH" -c ': <>"/dev/tcp/$0/1" && echo open' "$1" 2>&1) =~ refused|^open$ ]]
}

# Usage: muster_read_peer VARIABLE PORT STATE
# Finds whom the proxy talks to. It may have been given the lead's name, which passes to the next lead.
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
# The operator says so by naming a new address. Without it, the lead's name must answer while the address does not.
muster_has_successor() {
  local ip try
  muster_read_lead_ip ip
  [[ $ip && $ip != "$1" && $ip != "$2" ]] && muster_answers "$ip" && return
  for ((try = 0; try < 4; try++)); do
    muster_answers "$1" && return 1
    muster_answers "${muster[leadAddress]}" || return 1
  done
}

# A proxy waits minutes to connect to an address that is silent, and for ever once it has connected.
# Silence alone may pass, so a lead that was reached is given up only for a new one.
muster_watch_proxy() {
  local IFS=$' \t\n' TMPDIR=$muster_state proxy port first peer connected=01 connecting=02
  while muster_pause $((2 + ${muster[size]} / 100)); do
    read -r proxy port first 2>/dev/null <"$muster_state/proxy" || continue
    if muster_read_peer peer "$port" "$connected"; then
      muster_has_successor "$peer" "$first" || continue
    else
      muster_read_peer peer "$port" "$connecting" || continue
      muster_answers "$peer" && continue
      muster_read_peer peer "$port" "$connecting" || continue
    fi
    [[ $(<"$muster_state/proxy") == "$proxy "* ]] && muster_kill_tree "$proxy"
  done
}

# Usage: muster_join_work ADDRESS. The work opens just after the roll call, unless that failed on another pod.
muster_join_work() {
  local began=$SECONDS
  until muster_join_round "$1" "$muster_work_port"; do
    ((SECONDS - began > 10)) && return 1
    muster_pause 0.02
  done
}

# Never returns. A name looked up too early may be cached as missing, so the operator's address goes first.
muster_run_worker() {
  local muster_lead muster_lead_ip muster_began=$SECONDS muster_tries=0 muster_is_late muster_is_called
  muster_watch_proxy &
  while [[ ! -e $muster_state/over ]]; do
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
    elif [[ $muster_is_late && ! -e $muster_state/joined ]]; then
      muster_join_round "$muster_lead" "$muster_alarm_port" 0
    fi
    if ((SECONDS - muster_began < 5)); then muster_pause 0.05; else muster_pause 0.25; fi
  done
  muster_idle
}
