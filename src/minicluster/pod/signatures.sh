# shellcheck shell=bash
# How the pods of one cluster prove to each other that they belong to it.

muster_key=$(<"$muster_files/${muster[keyFile]}")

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
