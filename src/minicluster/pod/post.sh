# shellcheck shell=bash
# A worker's post hook. A worker cannot tell the end of the work from the loss of the lead, so the lead tells it, by
# running finish.sh in its pod. The hook's output is kept in a file, for finish.sh to pass to the lead.

# Waits to be told in a background copy of the hook shell, which has all that the earlier hooks set.
muster_run_post_when_told() {
  command mkfifo "$muster_dir/told"
  {
    builtin read -r _ <"$muster_dir/told"
    muster_event begin_hook post
    muster_run_post >"$muster_dir/post-output" 2>&1
    builtin echo $? >"$muster_dir/post-status"
    command cat "$muster_dir/post-output"
    muster_event end_hook
  } &
}

muster_run_post() (
  muster_enter_hook
  # shellcheck source=/dev/null
  source "$muster_hooks.post"
  muster_leave_hook $?
)
