# shellcheck shell=bash
# The life of a pod's main container. docs/architecture.md has the same table, with what each state means.
# Each entry is [STATE:EVENT]=NEXT. An event that has no entry for the present state changes nothing.
declare -A muster_transitions=(
  [preparing:begin_hook]=hook
  [preparing:launch]=running
  [preparing:fail]=failed
  [preparing:stop]=stopping

  [hook:end_hook]=preparing
  [hook:stop]=stopping

  [running:end_work]=ended
  [running:fail]=failed
  [running:give_up]=lost
  [running:stop]=stopping

  [stopping:fail]=failed

  [ended:begin_hook]=post
  [post:end_hook]=finished
)

# Usage: muster_event EVENT [HOOK]
# Several processes report events, so each appends to one log and the state is worked out from that. Two events that
# race, such as `stop` and `end_work`, then have the same order for every reader.
muster_event() {
  builtin printf '%s %s\n' "$1" "$2" >>"$muster_dir/events"
}

# Leaves the state in muster_state, and the name of the latest hook in muster_hook.
muster_read_state() {
  local event hook
  muster_state=preparing
  while IFS=' ' builtin read -r event hook; do
    muster_state=${muster_transitions[$muster_state:$event]:-$muster_state}
    muster_hook=${hook:-$muster_hook}
  done <"$muster_dir/events"
}

# Usage: muster_is_in STATE...
muster_is_in() {
  local IFS=' '
  muster_read_state
  [[ " $* " == *" $muster_state "* ]]
}

# Whether the work has ended by itself. On a worker this means that the lead has said so.
muster_has_work_ended() {
  muster_is_in ended post finished
}

# Readiness is apart from the state, because a running pod can join, leave and join again. The pod's probe looks for this file.
# shellcheck disable=SC2034 # It is for the launchers.
muster_ready_file=$muster_dir/joined
