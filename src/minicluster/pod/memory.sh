# shellcheck shell=bash
# Tells a process that the kernel killed for lack of memory from one that something else killed.

# Usage: muster_count_memory_kills VARIABLE. Reads how many processes of this container have been killed for that.
# The first two files are those of cgroup v2, in a container that sees the node's cgroups and in one that does not.
muster_count_memory_kills() {
  local muster_group muster_file muster_name muster_count
  read -r muster_group </proc/self/cgroup
  printf -v "$1" 0
  for muster_file in "${muster_group#0::}/memory.events" /memory.events /memory/memory.oom_control; do
    [[ -r /sys/fs/cgroup$muster_file ]] || continue
    while IFS=' ' read -r muster_name muster_count; do
      [[ $muster_name != oom_kill ]] || printf -v "$1" %s "$muster_count"
    done <"/sys/fs/cgroup$muster_file"
    return
  done
}

# Usage: muster_has_memory_kills_since COUNT
muster_has_memory_kills_since() {
  local muster_kills_now
  muster_count_memory_kills muster_kills_now
  ((muster_kills_now > $1))
}

# Marks the kills so far as explained.
muster_note_memory_kills() {
  local muster_kills_now
  muster_count_memory_kills muster_kills_now
  echo "$muster_kills_now" >"$muster_dir/memory-kills"
}

# Usage: muster_was_killed_for_memory STATUS. For a process whose start was not noted, any unexplained kill counts.
muster_was_killed_for_memory() {
  local muster_kills_before
  read -r muster_kills_before 2>/dev/null <"$muster_dir/memory-kills"
  (($1 == 137)) && muster_has_memory_kills_since "${muster_kills_before:-0}"
}
