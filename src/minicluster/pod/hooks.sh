# shellcheck shell=bash
# The hook shell: the one bash process in which a container's hooks run, so that each sees what the earlier ones set.
# A hook may change anything in it. So between hooks our own options and IFS are put back, we use little but builtins,
# and all that can go wrong is done by the launcher, in a fresh process.
# shellcheck disable=SC2034 # Many of the variables here are read by the hooks or by the launcher.
source "$muster_files/words.sh"

# Hooks can read these, under the Flux Operator's names.
viewbase=${muster[base]}
viewroot=$viewbase/view
configroot=$viewbase/config
software=$viewbase/software
viewbin=$viewroot/bin
fluxpath=$viewbin/flux

muster_own_options=$SHELLOPTS muster_own_shopts=$BASHOPTS
muster_hook_options=$SHELLOPTS muster_hook_shopts=$BASHOPTS muster_hook_ifs=$IFS
[[ ${muster[strict]} ]] && muster_hook_options+=:errexit:errtrace:nounset:pipefail

# Where the output of the hooks before the work goes.
exec {muster_out}>&1 {muster_err}>&2
[[ ${muster[quiet]} ]] && exec {muster_out}>/dev/null {muster_err}>/dev/null

# The variables that the launcher is given, besides those that are exported.
muster_handed_over=(command viewbase configroot muster_expanded)
# Texts from the spec that may refer to what the hooks have set, after that has been substituted.
declare -A muster_expanded=()

# Usage: muster_switch_options OPTIONS SHOPTS IFS. The first two have the form of $SHELLOPTS and $BASHOPTS.
muster_switch_options() {
  local muster_option muster_on=()
  IFS=:
  for muster_option in $BASHOPTS; do [[ :$2: == *":$muster_option:"* ]] || shopt -u "$muster_option"; done
  for muster_option in $2; do shopt -s "$muster_option"; done
  for muster_option in $SHELLOPTS; do [[ :$1: == *":$muster_option:"* ]] || set +o "$muster_option"; done
  for muster_option in $1; do muster_on+=(-o "$muster_option"); done
  # The options come last, so that `set -a` does not export IFS.
  IFS=$3
  set "${muster_on[@]}"
}

# A hook is sourced at the top level, between this and muster_leave_hook, so that what it declares stays global.
muster_enter_hook() {
  muster_switch_options "$muster_hook_options" "$muster_hook_shopts" "$muster_hook_ifs"
} 2>/dev/null

# Usage: muster_leave_hook STATUS
# Takes the status of `source`. Each hook's file ends with a no-op, so only a syntax error makes that fail.
muster_leave_hook() {
  set +a -- "$1" "$SHELLOPTS"
  muster_hook_options=$2 muster_hook_shopts=$BASHOPTS muster_hook_ifs=${IFS-$' \t\n'}
  muster_switch_options "$muster_own_options" "$muster_own_shopts" $' \t\n'
  (($1 == 0)) || exit "$1"
} 2>/dev/null

# Usage: muster_launch FUNCTION
# Runs a function of the runtime's launcher in a fresh bash, which has the hooks' exports, working directory and limits,
# and the variables that are handed over. It has none of their options, traps, aliases or functions.
muster_launch() (
  # A signal that a hook ignores would stay ignored in every process below.
  trap - HUP INT QUIT TERM PIPE ALRM CHLD
  exec "$BASH" -p "$muster_files/launch.sh" "$1" <(builtin declare -p "${muster_handed_over[@]}" 2>/dev/null) \
    {muster_out}>&- {muster_err}>&-
)

# Usage: muster_expand_setting NAME FIELD. Expands a setting as part of a command, and keeps it for the launcher.
muster_expand_setting() {
  muster_expand_command "muster_expanded[$1]" "${muster[$1]}" || muster_fail HookFailed "$2 could not be expanded; see the log"
}

# Usage: muster_save_script POSITION. Expands and saves that container's commands.script, and makes it the command.
muster_save_script() {
  local muster_script
  IFS= builtin read -r -d '' muster_script <"$muster_files/script.$1"
  muster_expand muster_script "$muster_script" &&
    builtin printf '%s\n' "$muster_script" >"${muster[scriptFile]}" &&
    command chmod +x "${muster[scriptFile]}" &&
    command="/bin/bash ${muster[scriptFile]}"
}

# Usage: muster_set_variables STEP
# A runtime's variables.sh replaces this function, to give the hooks more variables or to expand settings of its own.
# The steps are after_init, then before_pre, before_broker_pre and before_work in the main container, and
# before_service_pre and before_sidecar_command in a sidecar.
muster_set_variables() {
  :
}
# shellcheck source=/dev/null
[[ ! -e $muster_files/variables.sh ]] || source "$muster_files/variables.sh"

muster_after_init() {
  if [[ ${HOME:-/} == / ]]; then export HOME=${muster[home]} USER=flux-operator; fi
  fluxpath=$(builtin type -P flux) || :
  muster_set_variables after_init
}
