#!/bin/bash
# Runs on the lead, beside the work. When the cluster is to shrink, it drains the ranks that will go and,
# once they are idle, makes their pods unready. The operator then removes those pods.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

# Usage: on_ranks FIRST COMMAND... Runs the command on every rank from FIRST up, passing over those that are down.
# It needs a timeout, because a request that reaches a rank just as it dies is never answered.
on_ranks() {
  timeout -s KILL $((5 + ${muster[ceiling]} / 50)) flux exec --dir=/ -r "$(ranks_from "$1")" "${@:2}" 2>/dev/null
}

ranks_from() {
  if (($1 == ${muster[ceiling]} - 1)); then echo "$1"; else echo "$1-$((${muster[ceiling]} - 1))"; fi
}

# Usage: any_online FIRST. Whether any rank from FIRST up is online. One that does not answer may be.
any_online() {
  local answers
  (($1 < ${muster[ceiling]})) || return 1
  answers=$(on_ranks "$1" echo up)
  [[ $? == 137 || $answers ]]
}

size=${muster[size]}
# `held` is the first drained rank, and `released` is set once the drained ranks have been made unready.
held='' released=''
while muster_pause 1; do
  muster_read_size wanted
  if [[ $wanted && $wanted != "$size" ]]; then
    ((wanted > size)) && muster_now_ms >"$muster_dir/grown"
    size=$wanted
    if [[ $held ]]; then
      flux resource undrain "$(ranks_from "$held")"
      on_ranks "$held" touch "$muster_ready_file"
      held='' released=''
    fi
    if any_online "$size"; then
      held=$size
      muster_say "draining ranks $(ranks_from "$held")"
      flux resource drain --force "$(ranks_from "$held")" "the MiniCluster is shrinking"
    fi
  fi
  [[ $held ]] || continue
  if ! any_online "$held"; then
    flux resource undrain "$(ranks_from "$held")"
    held='' released=''
  elif [[ $released ]] || { busy=$(flux resource status -s draining -no '{ranks}') && [[ ! $busy ]]; }; then
    on_ranks "$held" rm -f "$muster_ready_file"
    released=1
  fi
done
