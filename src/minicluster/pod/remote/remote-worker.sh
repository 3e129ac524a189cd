# shellcheck shell=bash
# A worker's side of the remote shell: it finds the lead, obeys it, and leaves a lead that has gone.

# Usage: muster_dial HOST. Connects, and checks that the cluster's lead has answered.
# It sets muster_socket, muster_lead_id and both nonces.
muster_dial() {
  local muster_signature
  # Bash would wait for minutes for an address that is silent.
  [[ $1 ]] && muster_is_listening "$1" "${muster[leadPort]}" || return 1
  { exec {muster_socket}<>"/dev/tcp/$1/${muster[leadPort]}"; } 2>/dev/null || return 1
  muster_nonce=$(muster_make_nonce)
  (echo "$muster_nonce" >&"$muster_socket") 2>/dev/null
  IFS=' ' read -r -n 200 -t 30 -u "$muster_socket" muster_lead_id muster_lead_nonce muster_signature 2>/dev/null &&
    muster_is_signed "$muster_signature" lead "$muster_nonce" "$muster_lead_id" "$muster_lead_nonce" && return
  exec {muster_socket}<&-
  return 1
}

# A silence may pass, so a lead is given up only when another one answers.
muster_has_new_lead() (
  muster_known_id=$muster_lead_id
  muster_read_lead_ip muster_lead_ip
  muster_dial "$muster_lead_ip" || muster_dial "${muster[leadAddress]}" || exit
  [[ $muster_lead_id != "$muster_known_id" ]]
)

# Usage: muster_take_request LINE. It fails if the request is not signed.
muster_take_request() {
  local muster_id=${1%% *} muster_text
  [[ $1 != replaced ]] || muster_give_up "a later pod has taken this pod's rank"
  muster_text=${1:${#muster_id}+66}
  muster_is_signed "${1:${#muster_id}+1:64}" request "$muster_nonce" $((++muster_taken)) "$muster_id" "$muster_text" || return
  muster_obey "$muster_id" "$muster_text"
}

# Returns when the connection has ended.
muster_take_requests() {
  local muster_status muster_taken=0 muster_probe
  while :; do
    muster_await_message "$muster_socket" 6
    muster_status=$?
    if ((muster_status == 1)); then
      # A lead that has forgotten this connection says so only in answer to a write.
      kill -0 "$muster_probe" 2>/dev/null || { muster_send probe - 1<>"$muster_collector_pipe" & } && muster_probe=$!
      muster_has_new_lead && return
    elif ((muster_status == 2)); then
      return
    elif [[ $muster_message != alive ]]; then
      muster_take_request "$muster_message" || return
    elif [[ ! -e $muster_ready_file ]]; then
      : >"$muster_ready_file"
    fi
  done
}

# In a worker, what is written to the collector's pipe goes to the lead.
muster_serve_lead() {
  local muster_hello=("$muster_index" "$MUSTER_POD_IP" "$muster_start_time") muster_reader
  (echo "${muster_hello[*]} $(muster_sign worker "$muster_lead_nonce" "${muster_hello[@]}")" >&"$muster_socket") 2>/dev/null
  # The pipe is opened before the fork, since a pipe that nobody has open loses what is written to it.
  { cat <&0 >&"$muster_socket" 2>/dev/null & } <>"$muster_collector_pipe"
  muster_reader=$!
  muster_take_requests
  kill "$muster_reader" 2>/dev/null
  exec {muster_socket}<&-
  # The tasks get their time to stop, and must not block on their output meanwhile.
  cat <>"$muster_collector_pipe" >/dev/null &
  muster_reader=$!
  muster_stop_tasks launcher "${muster[graceSeconds]}"
  muster_end_leftovers
  muster_forget_tasks
  muster_pause 0.1
  kill "$muster_reader"
}

# A name that is looked up too early may be cached as missing, so the address from the operator is tried first.
muster_run_worker() {
  local muster_lead_ip muster_start_time muster_tries=0 muster_began=$SECONDS
  printf -v muster_start_time '%(%s)T' -2
  while muster_is_in running; do
    muster_read_lead_ip muster_lead_ip
    if muster_dial "$muster_lead_ip" || { ((SECONDS - muster_began >= 2 && ++muster_tries % 4 == 0)) && muster_dial "${muster[leadAddress]}"; }; then
      muster_serve_lead
    fi
    muster_pause_before_next_try "$muster_began"
  done
  muster_idle
}
