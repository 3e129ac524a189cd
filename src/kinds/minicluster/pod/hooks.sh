# shellcheck shell=bash
# Hooks are sourced at the top level, between muster_enter and muster_leave, so that what they declare
# stays global. Their shell options are in force only between the two.

muster_options=
[[ ${muster[strict]} ]] && muster_options="errexit errtrace nounset pipefail"
exec {muster_out}>&1 {muster_err}>&2
[[ ${muster[quiet]} ]] && exec {muster_out}>/dev/null {muster_err}>/dev/null

muster_enter() {
  local option IFS=' '
  [[ ! $muster_stage_file ]] || echo "$1" >"$muster_stage_file"
  for option in $muster_options; do set -o "$option"; done
}

# Takes the status of `source`. Each hook ends with a no-op, so only a syntax error makes it fail.
muster_leave() {
  local option
  muster_options=
  for option in xtrace errexit errtrace nounset pipefail noclobber; do
    if [[ -o $option ]]; then muster_options+=" $option"; fi
    set +o "$option"
  done
  (($1 == 0)) || exit "$1"
  [[ ! $muster_stage_file ]] || : >"$muster_stage_file"
}
