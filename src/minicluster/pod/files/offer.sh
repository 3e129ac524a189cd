#!/bin/bash
# Gives the upload to another pod of this cluster. It runs for each connection, with the socket as standard input.
#   peer      NONCE
#   this pod  ANSWER NONCE SIGNATURE
#   peer      SIGNATURE, after which it gets the blocks
# The answer is `offered`, `later` if this pod is itself still waiting, or `absent` if it will never have them.
IFS=' ' read -r -n 100 -t 10 their_nonce || exit 0
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/unpack.sh"
source "$muster_files/signatures.sh"

# The lead keeps a worker waiting, so that many workers need not ask again and again during a long upload.
while [[ $muster_index == 0 && ! -s $upload_state ]] && ((SECONDS < 20)); do muster_pause 0.1; done
answer=later
[[ ! -s $upload_state ]] || answer=absent
[[ $answer == later || ! -e $upload_file ]] || answer=offered
nonce=$(muster_make_nonce)
echo "$answer $nonce $(muster_sign offer "$their_nonce" "$answer" "$nonce")" >&0
[[ $answer == offered ]] && read -r -n 100 -t 30 signature && muster_is_signed "$signature" ask "$nonce" || exit 0
exec cat "$upload_file" >&0
