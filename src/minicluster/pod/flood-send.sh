# shellcheck shell=bash
# A task's side of what flood-slots.sh describes. These functions work on the local variables of muster_relay_stream.
# Whenever one fails, the output goes in frames instead, so a lead that cannot listen or be reached costs only speed.
source "$muster_files/flood-slots.sh"

muster_least_block_bytes=16384
# The end of each chunk goes in frames, which are sent again after a failure, and hold the task's last words.
muster_last_words_bytes=2048

# Has the collector listen, connects to it, and leaves the connection in `socket`. flood-accept.sh has the protocol.
muster_connect_to_collector() {
  local deadline=$((SECONDS + 2)) nonce their_nonce signature
  [[ $MUSTER_LEAD ]] || return 1
  muster_send listen "$muster_task" 0 "$MUSTER_LEAD"
  until muster_is_listening "$MUSTER_LEAD" "${muster[floodPort]}"; do
    ((SECONDS < deadline)) && muster_pause 0.03 || return 1
  done
  exec {socket}<>"/dev/tcp/$MUSTER_LEAD/${muster[floodPort]}" || return 1
  source "$muster_files/signatures.sh"
  nonce=$(muster_make_nonce)
  echo "$nonce" >&"$socket"
  IFS=' ' read -r -n 200 -t 10 -u "$socket" their_nonce signature &&
    muster_is_signed "$signature" collector "$nonce" "$their_nonce" && muster_sign task "$their_nonce" >&"$socket"
}

muster_hang_up() {
  [[ ! $socket ]] || exec {socket}<&-
  socket=
  return 1
}

# Usage: muster_store_block FILE. Sets `slot`. It returns 2 if no slot was free.
muster_store_block() {
  local answer
  # A launcher may have given this process the index of the lead, but task.sh has set this variable right.
  if [[ $MUSTER_POD == 0 ]]; then
    muster_reserve_slot || return 2
    cat "$1" >"$muster_slots.$slot" || { rm -f "$muster_slots.$slot" && return 1; }
    return
  fi
  [[ $socket ]] || muster_connect_to_collector || muster_hang_up || return
  echo "$bytes" >&"$socket" && read -r -t 30 -u "$socket" slot || muster_hang_up || return
  [[ $slot != busy ]] || return 2
  { cat "$1" >&"$socket" && read -r -t 30 -u "$socket" answer && [[ $answer == stored ]]; } || muster_hang_up
}

# Usage: muster_send_block FILE. Sends most of a chunk, up to the end of a line, and leaves in `bytes` how much that was.
muster_send_block() {
  local slot piece status tries=0 block=$1.block
  ((SECONDS >= no_blocks_until)) || return 1
  head -c "-$muster_last_words_bytes" "$1" | sed '$d' >"$block"
  [[ ${PIPESTATUS[*]} != *[1-9]* ]] && bytes=$(wc -c <"$block") && ((bytes >= muster_least_block_bytes)) || return 1
  until muster_store_block "$block"; do
    status=$?
    # The slots stay full if the launcher has been killed, and the last output of a task must not wait for them.
    ((status == 2 && ++tries < 10)) && [[ ! -e $muster_task_files.code && ! -e $muster_task_files.stop ]] && continue
    no_blocks_until=$((SECONDS + 30))
    return 1
  done
  piece="$slot $bytes" held=0
  muster_send_piece '*'
  return 0
} 2>/dev/null
