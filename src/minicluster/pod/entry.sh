#!/bin/bash
# The steps of the main container, in order. This is the hook shell: see hooks.sh.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/hooks.sh"
source "$muster_files/environment.sh"
source "$muster_files/post.sh"
muster_hooks=$muster_files/hook.${muster[position]}

muster_begin_hook() {
  muster_event begin_hook "$1"
  muster_enter_hook
}

muster_end_hook() {
  muster_leave_hook "$1"
  muster_event end_hook
}

# Sets `command`, which the later hooks may change.
muster_set_command() {
  command=${muster[command]}
  if [[ -e $muster_files/script.${muster[position]} ]]; then
    muster_save_script "${muster[position]}" || muster_fail HookFailed "commands.script could not be expanded and saved; see the log"
  elif [[ -e $muster_files/words.${muster[position]} ]]; then
    command="/bin/bash -p $muster_files/exact.sh ${muster[position]}"
  elif [[ ${muster[mode]} == batch* || ${muster[mode]} == interactive ]]; then
    : # The lines of a batch are expanded later, one by one, and an interactive cluster runs no command.
  elif muster_is_lead || [[ $command != *\$\(* && $command != *\`* ]]; then
    # A command substitution may have effects, so only a pod that runs the command expands one.
    muster_expand_command command "$command" || muster_fail HookFailed "command could not be expanded; see the log"
    if [[ ${muster[command]//[[:space:]]/} && ! ${command//[[:space:]]/} ]]; then muster_was_command_emptied=1; fi
  fi
}

muster_use_interface() {
  [[ ${muster[interface]} ]] || return 0
  [[ -e /sys/class/net/${muster[interface]} ]] || muster_fail StartFailed "the pod has no network interface ${muster[interface]}"
  export FI_TCP_IFACE=${FI_TCP_IFACE:-${muster[interface]}}
  export OMPI_MCA_btl_tcp_if_include=${OMPI_MCA_btl_tcp_if_include:-${muster[interface]}}
}

# Sets the variables that every task has, and lets a pod's short host name, such as $mainHost, resolve in any other pod.
muster_describe_pod() {
  local muster_keyword muster_domains
  export MUSTER_POD=$muster_index MUSTER_PODS=${muster[size]} MUSTER_OUTPUTS=$muster_dir/outputs
  # Python holds back what it prints to a pipe, and that would be lost when a task crashes or is stopped.
  export PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1}
  [[ ,${MUSTER_POD_IPS-}, =~ ,([0-9.]+), ]] && MUSTER_POD_IP=${BASH_REMATCH[1]}
  muster_is_lead && export MUSTER_LEAD=$MUSTER_POD_IP
  [[ ! $LOCALDOMAIN ]] || return 0
  while read -r muster_keyword muster_domains; do
    [[ $muster_keyword == search && " $muster_domains " =~ \ (${muster[domain]#*.}(\.[^ ]+)?)\  ]] || continue
    export LOCALDOMAIN="$muster_domains ${muster[domain]%%.*}.${BASH_REMATCH[1]}"
  done 2>/dev/null </etc/resolv.conf
}

muster_place_inputs() {
  [[ ${muster[placesInputs]} ]] || return 0
  "$BASH" -p "$muster_files/inputs.sh" </dev/null && muster_enter_work_folder || exit
}

muster_check_log_directory() {
  local muster_folder=${muster[logDirectory]}
  [[ ! $muster_folder ]] || { command -p mkdir -p -- "$muster_folder" && [[ -w $muster_folder ]]; } ||
    muster_fail StartFailed "logging.directory, $muster_folder, is not writable"
}

# If init has left `set -a` on, the variables that are set for the hooks are exported, as their own would be.
muster_export_if_asked() {
  [[ :$muster_hook_options: != *:allexport:* ]] || export hosts mainHost workdir fluxpath "${muster_handed_over[@]}"
}

# Expands what goes before the command, now that the last hook before the work has run.
muster_finish_command() {
  [[ ${muster[mode]} == interactive ]] && return
  if [[ ${command//[[:space:]]/} ]]; then
    muster_set_variables before_work
    muster_expand_setting prefix commands.prefix
    muster_expand_setting launcherFlags launcherFlags
  elif [[ $muster_was_command_emptied ]]; then
    muster_fail HookFailed "command is empty once it is expanded"
  fi
}

# The braces make bash read all of this before any hook runs, so no alias that a hook defines applies to it.
# Our own steps are followed by `||`, so that they do not set off a hook's ERR trap.
# shellcheck disable=SC2034 # The variables without a prefix are for the hooks.
{
  fluxuid=$UID fluxuser=$(id -un 2>/dev/null) || fluxuser=$UID
  muster_describe_pod
  muster_place_inputs
  muster_note_exports 0

  muster_begin_hook init
  # shellcheck source=/dev/null
  source "$muster_hooks.init" >&"$muster_out"
  muster_end_hook $?

  muster_after_init || :
  hosts=${muster[hosts]} mainHost=${muster[mainHost]} workdir=$PWD
  muster_set_command || :
  muster_use_interface || :
  muster_set_variables before_pre || :
  muster_export_if_asked
  muster_launch muster_prepare || exit

  muster_begin_hook pre
  # shellcheck source=/dev/null
  source "$muster_hooks.pre" >&"$muster_out" 2>&"$muster_err"
  muster_end_hook $?

  muster_note_exports 1 || :
  muster_own_hook=workerPre
  if muster_is_lead; then
    muster_own_hook=brokerPre
    muster_set_variables before_broker_pre || :
  fi
  muster_begin_hook "$muster_own_hook"
  # shellcheck source=/dev/null
  source "$muster_hooks.$muster_own_hook" >&"$muster_out" 2>&"$muster_err"
  muster_end_hook $?

  muster_note_exports 2 || :
  muster_save_exports || :
  muster_note_work_folder || :
  muster_check_log_directory || :
  if ! muster_is_lead; then
    muster_event launch
    muster_run_post_when_told
    muster_launch muster_run_worker || exit
    exit 0
  fi

  muster_finish_command || :
  muster_event launch
  muster_launch muster_run_work || exit
  muster_has_reported exitCode || exit 1

  # shellcheck source=/dev/null
  [[ ! -e $muster_dir/for-post ]] || source "$muster_dir/for-post"
  muster_begin_hook post
  # The post hook starts with the work's exit code in $?.
  (exit "${muster_reported[exitCode]}") && :
  # shellcheck source=/dev/null
  source "$muster_hooks.post"
  muster_end_hook $?
  exit 0
}
