# shellcheck shell=bash
# Bash moves only a few megabytes a second, and launchers are slow to carry lines. So the bulk of a flood of output goes
# to the lead in blocks of whole lines, as they are, and a frame then gives each block its place in the stream.
# A block waits for the collector in a slot, which is a file in memory. There are only four, so a flood waits for the log.
muster_slots=$muster_dir/slot

# Creates an empty slot, and leaves its number in `slot`. It fails if none is free within a second.
muster_reserve_slot() {
  local tries
  for ((tries = 0; tries < 20; tries++)); do
    for slot in 0 1 2 3; do
      [[ ! -e $muster_slots.$slot ]] || continue
      (set -o noclobber && : >"$muster_slots.$slot") 2>/dev/null && return
    done
    if ((tries < 10)); then muster_pause 0.01; else muster_pause 0.1; fi
  done
  return 1
}
