# shellcheck shell=bash
# Flux's part of the hook shell. It only sets variables and expands texts: launcher.sh does the rest.

muster_handed_over+=(hosts cfg curvepath brokerOptions)

muster_set_variables() {
  case $1 in
  after_init) muster_use_view ;;
  before_pre)
    muster_set_flux_variables
    muster_expand_exports
    ;;
  before_broker_pre)
    [[ ${muster[mode]} == batch* ]] || return 0
    muster_expand_batch || muster_fail HookFailed "command could not be expanded; see the log"
    muster_launch muster_write_batch_file || exit
    # The brokerPre hook may change the working directory, in which the file was written.
    IFS= builtin read -r "muster_expanded[batchFile]" <"$muster_dir/batch-file"
    ;;
  before_work)
    muster_expand_setting optionFlags flux.optionFlags
    [[ ${muster[mode]} != submit ]] || muster_expand_setting submitCommand flux.submitCommand
    ;;
  before_service_pre)
    # A sidecar starts before the main container, which later replaces these files with its own.
    [[ -e $viewbase/flux-view.sh ]] && return
    muster_expand_exports
    muster_launch muster_write_helper_files
    ;;
  before_sidecar_command)
    until [[ ! ${muster[waitForSocket]} || -S $configroot/run/flux/local ]]; do
      [[ -e $viewbase/flux-operator-complete.txt ]] && exit 0
      command sleep 0.1
    done
    ;;
  esac
}

# Puts the view last on the paths, so that the image's own programs and packages win.
muster_use_view() {
  if [[ ${muster[view]} ]]; then
    export PATH=$PATH:$viewbin
    # shellcheck disable=SC2034
    fluxpath=$viewbin/flux
  fi
  if [[ ${muster[pythonPath]} ]]; then
    export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}${muster[pythonPath]}
  elif [[ ${muster[view]} ]]; then
    # This folder has the sitecustomize.py of view-packages.ts.
    export PYTHONPATH=$muster_files${PYTHONPATH:+:$PYTHONPATH}
  fi
}

# shellcheck disable=SC2034 # These are for the hooks and the launcher.
muster_set_flux_variables() {
  cfg=$configroot/etc/flux/config curvepath=$configroot/curve/curve.cert
  export STATE_DIR=$configroot/var/lib/flux FLUX_OUTPUT_DIR=${muster[logs]}
  # Flux loads tasks.lua from this folder.
  export FLUX_SHELL_RC_PATH=${FLUX_SHELL_RC_PATH:+$FLUX_SHELL_RC_PATH:}$muster_files
  [[ ${muster[view]} && ! ${muster[simple]} ]] && export FLUX_RC_EXTRA=$viewroot/etc/flux/rc1.d

  brokerOptions="-Scron.directory=$configroot/etc/flux/system/cron.d -Srundir=$configroot/run/flux -Sstatedir=$STATE_DIR"
  brokerOptions+=" -Stbon.topo=${muster[topology]} -Sbroker.quorum=${muster[quorum]}"
  brokerOptions+=" -Slog-stderr-level=${muster[logLevel]} -Slog-stderr-mode=local"
  [[ ${muster[disableSocket]} ]] || brokerOptions+=" -Slocal-uri=local://$configroot/run/flux/local"
  [[ ${muster[connectTimeout]} ]] && brokerOptions+=" -Stbon.connect_timeout=${muster[connectTimeout]}"
  [[ ${muster[zeromq]} ]] && brokerOptions+=" -Stbon.zmqdebug=1"
  # With hostNetwork the pod has the node's host name, by which Flux would not find its rank. Versions before 0.82
  # read the variable, and later ones the option.
  [[ $HOSTNAME != "${muster[name]}-$muster_index" ]] || return 0
  export FLUX_FAKE_HOSTNAME=${muster[name]}-$muster_index
  brokerOptions+=" -Shostname=$FLUX_FAKE_HOSTNAME"
}

# Expands the values of flux.environment. A value that is malformed is kept as it was written.
muster_expand_exports() {
  local muster_file muster_value
  for muster_file in "$muster_files"/export.*; do
    [[ -e $muster_file ]] || continue
    muster_expand muster_value "$(<"$muster_file")" || muster_value=$(<"$muster_file")
    muster_expanded[${muster_file##*/}]=$muster_value
  done
}

# Leaves the body of the batch script in muster_expanded[batch].
muster_expand_batch() {
  if [[ -e $muster_files/script.${muster[position]} ]]; then
    muster_expanded[batch]=$(<"${muster[scriptFile]}")
  elif [[ ${muster[mode]} == batchRaw ]]; then
    muster_expand "muster_expanded[batch]" "${muster[command]}"
  else
    muster_expanded[batch]=$(muster_print_batch_lines)
  fi
}

# Prints a script that submits each line of the command as a job, waits for them all, and fails if any failed.
# shellcheck disable=SC2016
muster_print_batch_lines() {
  local muster_line muster_number=-1 muster_path
  builtin echo 'failed=0; trap "failed=\$?" ERR'
  while IFS= builtin read -r muster_line || [[ $muster_line ]]; do
    ((++muster_number))
    [[ $muster_line =~ ^[[:space:]]*(#|$) ]] && continue
    muster_expand muster_line "$muster_line" || return
    muster_path=$FLUX_OUTPUT_DIR/job-$muster_number
    builtin printf 'flux submit --flags waitable --error=%q --output=%q %s\n' "$muster_path.err" "$muster_path.out" "$muster_line"
  done <"$muster_files/setting.command"
  builtin printf '%s\n' 'flux queue idle' 'flux jobs -a' 'ids=$(flux jobs -a -c 0 -no {id})' \
    'flux jobs -a -c 0 -no "{exception.occurred} job {id} ({name}) was ended by Flux: {exception.note}" | sed -n "s/^True //p"' \
    '[[ ! $ids ]] || flux job status $ids || exit' 'exit $failed'
}
