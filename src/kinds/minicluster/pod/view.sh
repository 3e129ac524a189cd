# shellcheck shell=bash
# What the Flux container and its sidecars both know of the shared volume. Hooks use these variables.
# shellcheck disable=SC2034

viewbase=${muster[base]}
viewroot=$viewbase/view
configroot=$viewbase/config
software=$viewbase/software
viewbin=$viewroot/bin
fluxpath=$viewbin/flux
muster_socket=$configroot/run/flux/local

muster_use_view() {
  local packages
  if [[ ${HOME:-/} == / ]]; then export HOME=${muster[home]} USER=flux-operator; fi
  if [[ ${muster[view]} ]]; then
    export PATH=$PATH:$viewbin
    for packages in "$viewroot"/lib/python3*/site-packages; do :; done
    [[ -d $packages ]] || packages=
  else
    fluxpath=$(command -v flux)
  fi
  packages=${muster[pythonPath]:-$packages}
  if [[ $packages ]]; then export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$packages; fi
}

muster_view_exports() {
  local muster_file muster_name muster_value
  printf 'export PATH=%q\n' "$PATH"
  [[ ! $PYTHONPATH ]] || printf 'export PYTHONPATH=%q\n' "$PYTHONPATH"
  [[ ! $FLUX_SHELL_RC_PATH ]] || printf 'export FLUX_SHELL_RC_PATH=%q\n' "$FLUX_SHELL_RC_PATH"
  printf 'export LD_LIBRARY_PATH=%q\n' "${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$viewroot/lib"
  printf 'export fluxsocket=%q\n' "local://$muster_socket"
  for muster_file in "$muster_files"/export.*; do
    [[ -e $muster_file ]] || continue
    muster_name=${muster_file##*/export.}
    muster_expand muster_value "$(<"$muster_file")" || muster_value=$(<"$muster_file")
    printf 'export %s=%q\n' "$muster_name" "$muster_value"
  done
}

# They are moved into place, so that a reader never sees half a file.
muster_write_helper_files() {
  local muster_drafts=("$muster_state"/{flux-view,flux-connect,load-fluxion}.sh)
  { echo '#!/bin/bash' && muster_view_exports; } >"${muster_drafts[0]}"
  # shellcheck disable=SC2016
  printf '%s\n' '#!/bin/bash' ". $viewbase/flux-view.sh" 'flux proxy "$fluxsocket" "${@:-bash}"' >"${muster_drafts[1]}"
  printf '%s\n' '#!/bin/bash' 'flux module remove sched-simple' 'flux module load sched-fluxion-resource' \
    'flux module load sched-fluxion-qmanager' >"${muster_drafts[2]}"
  chmod 755 "${muster_drafts[@]}" && mv -f "${muster_drafts[@]}" "$viewbase"
}

# Usage: muster_write_script POSITION. Saves that container's commands.script, and makes it the command.
muster_write_script() {
  local muster_script
  IFS= read -r -d '' muster_script <"$muster_files/script.$1"
  muster_expand muster_script "$muster_script" &&
    printf '%s\n' "$muster_script" >/tmp/custom-entrypoint.sh &&
    chmod +x /tmp/custom-entrypoint.sh &&
    command="/bin/bash /tmp/custom-entrypoint.sh"
}
