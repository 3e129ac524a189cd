#!/bin/bash
# The steps of the Flux container, in order, in the one shell that they share with the user's hooks.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
muster_stage_file=$muster_state/stage
muster_hooks=$muster_files/hook.${muster[position]}
source "$muster_files/hooks.sh"
source "$muster_files/words.sh"
source "$muster_files/view.sh"
source "$muster_files/attempts.sh"
source "$muster_files/over.sh"
if [[ ${muster[runtime]} == mpich ]]; then
  source "$muster_files/mpich.sh"
else
  source "$muster_files/flux.sh"
fi

# shellcheck disable=SC2034
fluxuid=$UID fluxuser=$(id -un 2>/dev/null) || fluxuser=$UID
muster_enter init
# shellcheck source=/dev/null
source "$muster_hooks.init" >&"$muster_out"
muster_leave $?

muster_use_view
# shellcheck disable=SC2034
hosts=${muster[hosts]} mainHost=${muster[mainHost]} workdir=$PWD
command=${muster[command]}
if [[ -e $muster_files/script.${muster[position]} ]]; then
  muster_write_script "${muster[position]}" || muster_fail HookFailed "commands.script could not be expanded and saved; see the log"
elif [[ ${muster[mode]} == batch* || ${muster[mode]} == interactive ]]; then
  : # Batch lines are expanded when they are written, and an interactive cluster runs none.
elif muster_is_lead || [[ $command != *\$\(* && $command != *\`* ]]; then
  # A command substitution may have effects, so only the lead runs it.
  muster_expand_command command "$command" || muster_fail HookFailed "command could not be expanded; see the log"
  [[ ${muster[command]//[[:space:]]/} && ! ${command//[[:space:]]/} ]] && muster_is_emptied=1
fi
if [[ ${muster[interface]} ]]; then
  [[ -e /sys/class/net/${muster[interface]} ]] || muster_fail StartFailed "the pod has no network interface ${muster[interface]}"
  export FI_TCP_IFACE=${FI_TCP_IFACE:-${muster[interface]}}
  export OMPI_MCA_btl_tcp_if_include=${OMPI_MCA_btl_tcp_if_include:-${muster[interface]}}
fi
muster_prepare

muster_enter pre
# shellcheck source=/dev/null
source "$muster_hooks.pre" >&"$muster_out" 2>&"$muster_err"
muster_leave $?

if ! muster_is_lead; then
  muster_enter workerPre
  # shellcheck source=/dev/null
  source "$muster_hooks.workerPre" >&"$muster_out" 2>&"$muster_err"
  muster_leave $?
  muster_await_over
  muster_run_worker
fi

muster_prepare_lead
muster_enter brokerPre
# shellcheck source=/dev/null
source "$muster_hooks.brokerPre" >&"$muster_out" 2>&"$muster_err"
muster_leave $?

muster_run_lead
muster_code=$(muster_reported exitCode)
muster_enter post
(exit "$muster_code") && :
# shellcheck source=/dev/null
source "$muster_hooks.post"
muster_leave $?
