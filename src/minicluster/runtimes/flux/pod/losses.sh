# shellcheck shell=bash
# Tells whether a job failed because it lost a worker, or by its own fault. Flux gives both the same exit code.

# Usage: muster_overlap IDSET IDSET. Whether two sets of ranks have a rank in common.
muster_overlap() {
  local ours theirs
  for ours in ${1//[^0-9-]/ }; do
    for theirs in ${2//[^0-9-]/ }; do
      ((${ours%-*} <= ${theirs#*-} && ${theirs%-*} <= ${ours#*-})) && return 0
    done
  done
  return 1
}

# Usage: muster_lost_ranks SINCE_MS. Prints the ranks that have gone offline since then, unless a resize removed them.
muster_lost_ranks() {
  local size grown time name context
  muster_read_size size
  grown=$(cat "$muster_dir/grown" 2>/dev/null) || grown=0
  { flux resource eventlog 2>/dev/null || flux kvs eventlog get resource.eventlog; } | while read -r time name context; do
    [[ $name == offline && $time =~ ^([0-9]+)\.([0-9]{3}) ]] || continue
    time=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
    ((time >= $1 && time >= grown)) || continue
    [[ $context =~ ([0-9]+)[0-9,-]* ]] || continue
    ((BASH_REMATCH[1] < ${size:-${muster[ceiling]}} || BASH_REMATCH[1] >= ${muster[ceiling]})) && echo "${BASH_REMATCH[0]}"
  done
}

# Usage: muster_has_node_failure SINCE_MS. Whether Flux has since ended a job for that cause. Older versions give no other sign.
muster_has_node_failure() {
  local ended note
  while read -r ended note; do
    [[ $note == *@(lost contact with job shell|node failure on)* ]] && ((${ended%.*} == 0 || ${ended%.*} >= $1 / 1000)) && return
  done < <(flux jobs -a -no '{t_cleanup} {exception.note}')
  return 1
}

# Usage: muster_job_lost_worker SINCE_MS. Whether a job has since been cut short on a rank that was lost.
muster_job_lost_worker() {
  local lost ended had_exception ranks
  muster_has_node_failure "$1" && return
  lost=$(muster_lost_ranks "$1")
  [[ $lost ]] || return 1
  while read -r ended had_exception ranks; do
    [[ $had_exception == True && $ranks == *[0-9]* ]] && ((${ended%.*} == 0 || ${ended%.*} >= $1 / 1000)) &&
      muster_overlap "$lost" "$ranks" && return 0
  done < <(flux jobs -a -no '{t_cleanup} {exception.occurred} {ranks}')
  return 1
}
