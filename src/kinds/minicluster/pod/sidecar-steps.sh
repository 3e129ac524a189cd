#!/bin/bash
# The steps of a sidecar, in order, in the one shell that they share with the user's hooks.
# Usage: sidecar-steps.sh POSITION
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
muster_stage_file=
muster_position=$1
muster_hooks=$muster_files/hook.$muster_position
shift
source "$muster_files/hooks.sh"
source "$muster_files/words.sh"
source "$muster_files/view.sh"

muster_enter init
# shellcheck source=/dev/null
source "$muster_hooks.init" >&"$muster_out"
muster_leave $?

muster_use_view
# Sidecars start first. The Flux container replaces these with its own.
[[ -e $viewbase/flux-view.sh || ${muster[runtime]} != flux ]] || muster_write_helper_files

muster_enter servicePre
# shellcheck source=/dev/null
source "$muster_hooks.servicePre" >&"$muster_out" 2>&"$muster_err"
muster_leave $?

until [[ ! ${muster[waitForSocket]} || -S $muster_socket ]]; do
  [[ -e $viewbase/flux-operator-complete.txt ]] && exit 0
  sleep 0.1
done
# shellcheck disable=SC2034
fluxsocket=local://$muster_socket
if [[ -e $muster_files/script.$muster_position ]]; then muster_write_script "$muster_position" || exit; fi

muster_enter command
# shellcheck source=/dev/null
source "$muster_hooks.command"
muster_leave $?

muster_enter post
# shellcheck source=/dev/null
source "$muster_hooks.post"
muster_leave $?
exit "${muster_code:-0}"
