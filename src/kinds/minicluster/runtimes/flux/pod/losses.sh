# shellcheck shell=bash
# Tells a failure that a lost worker caused from the work's own, since the two end alike.

# Usage: muster_overlap IDSET IDSET
muster_overlap() {
  local ours theirs
  for ours in ${1//[^0-9-]/ }; do
    for theirs in ${2//[^0-9-]/ }; do
      ((${ours%-*} <= ${theirs#*-} && ${theirs%-*} <= ${ours#*-})) && return 0
    done
  done
  return 1
}

# Usage: muster_lost_ranks SINCE_MS. The ranks that went offline, but for those that a resize removed.
muster_lost_ranks() {
  local size grown time name context
  muster_read_size size
  grown=$(cat "$muster_state/grown" 2>/dev/null) || grown=0
  { flux resource eventlog 2>/dev/null || flux kvs eventlog get resource.eventlog; } | while read -r time name context; do
    [[ $name == offline && $time =~ ^([0-9]+)\.([0-9]{3}) ]] || continue
    time=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
    ((time >= $1 && time >= grown)) || continue
    [[ $context =~ ([0-9]+)[0-9,-]* ]] || continue
    ((BASH_REMATCH[1] < ${size:-${muster[ceiling]}} || BASH_REMATCH[1] >= ${muster[ceiling]})) && echo "${BASH_REMATCH[0]}"
  done
}

# Usage: muster_job_lost_worker SINCE_MS. Whether a job has since been cut short on a rank that was lost.
muster_job_lost_worker() {
  local lost ended had_exception ranks
  lost=$(muster_lost_ranks "$1")
  [[ $lost ]] || return 1
  while read -r ended had_exception ranks; do
    [[ $had_exception == True && $ranks == *[0-9]* ]] && ((${ended%.*} == 0 || ${ended%.*} >= $1 / 1000)) &&
      muster_overlap "$lost" "$ranks" && return 0
  done < <(flux jobs -a -no '{t_cleanup} {exception.occurred} {ranks}')
  return 1
}
