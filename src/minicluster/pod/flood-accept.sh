#!/bin/bash
# Puts the blocks of one stream of a task in another pod into slots. It runs for each connection, with the socket as
# standard input.
#   task   NONCE
#   lead   NONCE SIGNATURE
#   task   SIGNATURE
# Then, for each block:
#   task   its size
#   lead   the slot's number, or `busy` if the task must ask again
#   task   its bytes
#   lead   `stored`
IFS=' ' read -r -n 100 -t 10 their_nonce || exit 0
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/signatures.sh"
source "$muster_files/flood-slots.sh"

nonce=$(muster_make_nonce)
echo "$nonce $(muster_sign collector "$their_nonce" "$nonce")" >&0
read -r -n 100 -t 30 signature && muster_is_signed "$signature" task "$nonce" || exit 0
while read -r -n 20 bytes && [[ $bytes =~ ^[1-9][0-9]{0,6}$ ]]; do
  muster_reserve_slot || { echo busy >&0 && continue; }
  trap 'rm -f "$muster_slots.$slot"' EXIT
  echo "$slot" >&0
  head -c "$bytes" >"$muster_slots.$slot" && (($(wc -c <"$muster_slots.$slot") == bytes)) || exit 0
  trap - EXIT
  echo stored >&0
done
