# shellcheck shell=bash
# Launchers give every task the lead's environment. This gives a task its own pod's values instead, except where the
# lead set a variable at a later stage than this pod did. The stages are 0 for the container, 1 for init and pre, and
# 2 for brokerPre and workerPre. A value that was changed after the hooks, as by a launcher script, is left alone.
#
# Each pod lists its variables in the file `exports`, and the lead also in MUSTER_LEAD_EXPORTS. An entry is
# "STAGE NAME=VALUE" and the byte 0x1E. Stage 3 is for the variables that are always the pod's own.

declare -A muster_export_values=() muster_export_stages=()
muster_export_names=()
# Linux allows 128 KiB in one variable. Variables that do not fit in the list keep the lead's value.
muster_exports_limit=100000

# Usage: muster_note_exports STAGE. The hook shell calls this as each stage ends.
muster_note_exports() {
  local muster_entry muster_name
  while IFS= builtin read -r -d '' muster_entry; do
    muster_name=${muster_entry%%=*}
    [[ ! $muster_name || $muster_name == *[!A-Za-z0-9_]* || $muster_entry == *$'\036'* ]] && continue
    [[ ${muster_export_values[$muster_name]} == "$muster_entry" ]] && continue
    [[ ${muster_export_stages[$muster_name]} ]] || muster_export_names+=("$muster_name")
    muster_export_values[$muster_name]=$muster_entry muster_export_stages[$muster_name]=$1
  done < <(command -p cat /proc/self/environ)
}

# Prints the list of the pod's variables, with those of the latest stage first.
muster_print_exports() {
  local muster_name muster_stage muster_room=$muster_exports_limit LC_ALL=C
  for muster_name in HOSTNAME JOB_COMPLETION_INDEX MUSTER_POD MUSTER_POD_NAME MUSTER_POD_IP MUSTER_POD_IPS MUSTER_NODE_NAME; do
    [[ ! ${!muster_name} ]] || builtin printf '3 %s=%s\036' "$muster_name" "${!muster_name}"
  done
  for muster_stage in 2 1 0; do
    for muster_name in "${muster_export_names[@]}"; do
      [[ ${muster_export_stages[$muster_name]} == "$muster_stage" ]] || continue
      case $muster_name in PWD | OLDPWD | SHLVL | _ | SHELLOPTS | BASHOPTS | [0-9]*) continue ;; esac
      ((${#muster_export_values[$muster_name]} < muster_room)) || continue
      ((muster_room -= ${#muster_export_values[$muster_name]} + 3))
      builtin printf '%s %s\036' "$muster_stage" "${muster_export_values[$muster_name]}"
    done
  done
}

muster_save_exports() {
  (builtin umask 077 && muster_print_exports >"$muster_dir/exports")
  ! muster_is_lead || muster_export_lead_list
}

muster_export_lead_list() {
  IFS= builtin read -r -d '' MUSTER_LEAD_EXPORTS <"$muster_dir/exports"
  export MUSTER_LEAD_EXPORTS
}

# Leaves the pod's entries in muster_own_exports, and its PATH in muster_own_path, whatever the task's own may be.
# shellcheck disable=SC2034 # The path is for the caller.
muster_read_own_exports() {
  local muster_entry
  muster_own_exports=() muster_own_path=$PATH
  while IFS= read -r -d $'\036' muster_entry; do
    muster_own_exports+=("$muster_entry")
    [[ $muster_entry != ?\ PATH=* ]] || muster_own_path=${muster_entry#*=}
  done 2>/dev/null <"$muster_dir/exports"
}

# runtimes/flux/pod/tasks.lua follows the same rule, for tasks that do not run under task.sh.
muster_use_own_exports() {
  local muster_entry muster_name muster_lead_entry muster_lead_entries
  local -A muster_on_lead=()
  IFS=$'\036' read -r -d '' -a muster_lead_entries < <(printf %s "$MUSTER_LEAD_EXPORTS")
  unset MUSTER_LEAD_EXPORTS
  for muster_entry in "${muster_lead_entries[@]}"; do
    muster_name=${muster_entry%%=*}
    muster_on_lead[${muster_name:2}]=${muster_on_lead[${muster_name:2}]:-$muster_entry}
  done
  for muster_entry in "${muster_own_exports[@]}"; do
    muster_name=${muster_entry%%=*}
    muster_name=${muster_name:2} muster_lead_entry=${muster_on_lead[$muster_name]}
    if [[ $muster_entry == 3* ]]; then
      :
    elif [[ $muster_lead_entry ]]; then
      ((${muster_entry:0:1} >= ${muster_lead_entry:0:1})) || continue
      [[ ${!muster_name+set} && ${!muster_name} == "${muster_lead_entry#*=}" ]] || continue
    else
      [[ ${#muster_on_lead[@]} != 0 && ! ${!muster_name+set} ]] || continue
    fi
    export "${muster_entry:2}" 2>/dev/null
  done
}
