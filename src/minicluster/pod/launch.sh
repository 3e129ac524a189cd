#!/bin/bash
# Runs one function of the runtime's launcher.sh, in a process that no hook has touched. That file defines:
#   muster_prepare      Checks the image and writes the runtime's files. It runs in every pod, before the pre hook.
#   muster_run_work     Runs the work through muster_run_attempts (see attempts.sh), and returns. It runs in the lead.
#   muster_run_worker   Serves the lead until the pod is removed.
# A launcher gets the command's words from muster_split_command, and creates $muster_ready_file once the pod has joined.
# It names the process that its tasks run under with muster_track_work, so that it can be ended. It can end the pod
# early with muster_fail or muster_give_up. test/support/fake-launcher.sh is a short example.
# Usage: launch.sh FUNCTION VARIABLES     VARIABLES is a pipe with the declarations that the hook shell hands over.
# shellcheck disable=SC2034,SC2329 # A launcher need not use all that is defined here.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/words.sh"
source "$muster_files/programs.sh"
source "$muster_files/attempts.sh"

declare command viewbase configroot
declare -A muster_expanded
# shellcheck source=/dev/null
source "$2"
muster_pipe=${2##*/}
exec {muster_pipe}<&-

# Usage: muster_set_for_post NAME VALUE. Sets a variable in the hook shell, for the post hook.
muster_set_for_post() {
  printf '%s=%q\n' "$1" "$2" >>"$muster_dir/for-post"
}

# Leaves the words of commands.prefix and of the command in muster_words.
muster_split_command() {
  muster_words=()
  muster_split "${muster_expanded[prefix]}"
  muster_split "$command"
  ((${#muster_words[@]} > 0)) || muster_fail HookFailed "command is empty once it is expanded"
}

# A worker that is done must not exit with 0. Its index would be complete, and would not come back if the lead
# were lost just then. So it waits for the Job to remove its pod.
muster_idle() {
  while :; do sleep 3600; done
}

# A launcher keeps a few files open for each pod, and a container may start with a limit of 1,024.
muster_allow_open_files() {
  local muster_needed=$((4 * ${muster[size]} + 256))
  [[ $(ulimit -Sn) == unlimited ]] || (($(ulimit -Sn) >= muster_needed)) || ulimit -Sn "$muster_needed" 2>/dev/null || ulimit -Sn hard
}

[[ $1 != muster_run_work ]] || ((${muster[size]} < 100)) || muster_allow_open_files
source "$muster_files/launcher.sh"
[[ ${muster[timed]} ]] && muster_launched=$(muster_now_ms)
"$1"
[[ $1 == muster_run_work ]] && muster_has_work_ended && muster_print_time fluxstart "$muster_launched"
exit 0
