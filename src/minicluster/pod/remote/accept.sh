#!/bin/bash
# The lead runs this for each connection to its port, with the socket as standard input. remote.sh has the protocol.
# Usage: accept.sh LEAD_ID
IFS=' ' read -r -n 100 -t 10 worker_nonce || exit 0
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/environment.sh"
source "$muster_files/signatures.sh"
source "$muster_files/requests.sh"

send_requests() {
  local id text count=0
  muster_post alive
  while kill -0 $$ 2>/dev/null; do
    if ! muster_await_message "$queue" 2; then
      muster_post alive
    elif id=$muster_message && text=$(<"$muster_requests/$id"); then
      count=$((count + 1))
      muster_post "$id $(muster_sign request "$worker_nonce" "$count" "$id" "$text") $text"
    fi
  done 2>/dev/null
}

nonce=$(muster_make_nonce)
echo "$1 $nonce $(muster_sign lead "$worker_nonce" "$1" "$nonce")" >&0
IFS=' ' read -r -n 200 -t 30 rank address start_time signature || exit 0
muster_is_signed "$signature" worker "$nonce" "$rank" "$address" "$start_time" || exit 0

if muster_find_pod "$rank"; then
  # A pod on a node that was cut off may come back after it has been replaced.
  ((start_time >= muster_start_time)) || { muster_post replaced >&0 && exit 0; }
  kill "$muster_connection"
fi
rm -f "$muster_pods/queue.$$" "$muster_pods/queue.$muster_connection"
mkfifo "$muster_pods/queue.$$"
exec {queue}<>"$muster_pods/queue.$$" {socket}>&0
send_requests >&"$socket" &
echo "$$ $address $start_time" >"$muster_pods/$rank"
[[ ! ${muster[debug]} ]] || echo "muster: ${muster[name]}-$rank has connected from $address"
# One write for each line keeps other pods' frames out of it.
exec grep --line-buffered -a '' 2>/dev/null
