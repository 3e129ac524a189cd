# shellcheck shell=bash

# A worker cannot tell the end of the work from the loss of the lead, so the lead tells it, through
# finish.sh. This waits for that in a copy of the shell, which has all that the earlier hooks set.
muster_await_over() {
  mkfifo "$muster_state/told"
  {
    read -r _ <"$muster_state/told"
    muster_run_post >"$muster_state/post-output" 2>&1
    echo $? >"$muster_state/post-status.new"
    cat "$muster_state/post-output"
    mv "$muster_state/post-status.new" "$muster_state/post-status"
  } &
}

muster_run_post() (
  muster_stage_file=
  muster_enter post
  # shellcheck source=/dev/null
  source "$muster_hooks.post"
  muster_leave $?
)

# A completed index never comes back, as it must if the lead is lost now. So the Job removes this pod.
muster_idle() {
  while :; do sleep 3600; done
}
