# shellcheck shell=bash
# The remote shell lets the lead run a command in any pod, with no SSH. Only the lead listens. Each worker keeps one
# connection to it, which carries requests one way and all that they print the other way. These are its lines:
#   worker   NONCE
#   lead     LEAD_ID NONCE SIGNATURE
#   worker   RANK ADDRESS START_TIME SIGNATURE
#   lead     `replaced` if a later pod has that rank. Otherwise "ID SIGNATURE COMMAND" for each request, and `alive`
#            every two seconds. Each of these lines begins with a plus sign.
# Each signature covers the other side's nonce, and that of a request also covers how many came before it.

IFS= read -r muster_key <"$muster_files/remote.key"

# Usage: muster_sign WORD... The key goes on both sides, so that a signed text cannot be extended.
muster_sign() {
  local muster_sum IFS=' '
  muster_sum=$(printf '%s\n' "$muster_key" "$*" "$muster_key" | sha256sum)
  echo "${muster_sum:0:64}"
}

# Usage: muster_is_signed SIGNATURE WORD...
muster_is_signed() {
  [[ $muster_key && ${#1} == 64 && $1 == "$(muster_sign "${@:2}")" ]]
}

muster_make_nonce() {
  echo "$(</proc/sys/kernel/random/uuid)"
}
