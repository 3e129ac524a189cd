#!/bin/bash
# The steps of a sidecar, in order. This is its hook shell: see hooks.sh.
# Usage: sidecar-steps.sh POSITION
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
muster_position=$1
muster_hooks=$muster_files/hook.$muster_position
shift
source "$muster_files/hooks.sh"

# The braces make bash read all of this before any hook runs, so no alias that a hook defines applies to it.
{
  muster_enter_hook
  # shellcheck source=/dev/null
  source "$muster_hooks.init" >&"$muster_out"
  muster_leave_hook $?

  muster_after_init || :
  muster_set_variables before_service_pre || :

  muster_enter_hook
  # shellcheck source=/dev/null
  source "$muster_hooks.servicePre" >&"$muster_out" 2>&"$muster_err"
  muster_leave_hook $?

  muster_set_variables before_sidecar_command || :
  # shellcheck disable=SC2034
  fluxsocket=local://$configroot/run/flux/local
  if [[ -e $muster_files/script.$muster_position ]]; then muster_save_script "$muster_position" || exit; fi

  # The command's file leaves its exit code in muster_code.
  muster_enter_hook
  # shellcheck source=/dev/null
  source "$muster_hooks.command"
  muster_leave_hook $?

  muster_enter_hook
  # shellcheck source=/dev/null
  source "$muster_hooks.post"
  muster_leave_hook $?
  exit "${muster_code:-0}"
}
