# shellcheck shell=bash
# The lead's broker, from its start until the work has a result.

# Sets the broker options that restore and save archive.path. Flux passes these paths through a shell, so it is given
# plain ones of our own. Their extension chooses the format.
muster_set_archive_options() {
  [[ ${muster[archive]} ]] || return 0
  local extension=.tar.gz
  [[ ${muster[archive]} == *.tar ]] && extension=.tar
  muster_dump=${muster[base]}/muster-dump$extension
  muster_archive_options=("-Scontent.dump=$muster_dump")
  if [[ -e ${muster[archive]} ]]; then
    ln -sf "$(realpath -- "${muster[archive]}")" "$muster_dir/restore$extension"
    muster_archive_options+=("-Scontent.restore=$muster_dir/restore$extension")
  fi
  local folder
  folder=$(dirname -- "${muster[archive]}")
  if ! mkdir -p -- "$folder" || [[ ! -w $folder ]]; then
    muster_fail StartFailed "the archive could not be saved later: $folder is not writable"
  fi
}

# The old archive is replaced only by a new one that is whole.
muster_save_archive() {
  flux python -m tarfile --test "$muster_dump" &>/dev/null && cp -- "$muster_dump" "${muster[archive]}.partial" &&
    mv -f -- "${muster[archive]}.partial" "${muster[archive]}"
}

# Usage: muster_watch_quorum QUORUM
# If the cluster shrinks below its quorum before the work has started, the broker would wait for ever for pods that
# are gone. This stops it then, so that it is started again with a smaller quorum.
muster_watch_quorum() {
  local size
  while muster_pause 1 && [[ ! -e $muster_ready_file ]]; do
    muster_read_size size
    if [[ $size ]] && ((size < $1)); then
      : >"$muster_dir/restart"
      muster_end_launcher 60
      return
    fi
  done
}

muster_run_lead_broker() {
  local muster_size muster_quorum=${muster[quorum]} muster_words muster_nodes_at muster_watcher muster_status
  muster_read_size muster_size
  [[ $muster_size ]] && ((muster_size < ${muster[size]})) || muster_size=${muster[size]}
  ((muster_quorum <= muster_size)) || muster_quorum=$muster_size
  # A quorum that a hook has changed is left as it is.
  # shellcheck disable=SC2001
  brokerOptions=$(sed "s/-Sbroker.quorum=${muster_last_quorum:-${muster[quorum]}}\b/-Sbroker.quorum=$muster_quorum/" <<<"$brokerOptions")
  muster_last_quorum=$muster_quorum
  muster_make_program "$muster_size"
  rm -f "$muster_dir/restart" "${muster[base]}"/muster-dump.*

  # A hook may have asked the broker to keep or to do something at its end.
  [[ $brokerOptions != *"-Sstatedir=$configroot/var/lib/flux "* || $brokerOptions =~ content\.|rc3|statedir.*statedir ]] ||
    : >"$muster_dir/usual-options"
  muster_start_broker "$cfg" "${muster_archive_options[@]}" \
    "$BASH" -p "$muster_files/work.sh" "$muster_nodes_at" "${muster_words[@]}"
  muster_watch_quorum "$muster_quorum" &
  muster_watcher=$!
  muster_await_broker
  muster_status=$?
  kill "$muster_watcher" 2>/dev/null
  return "$muster_status"
}

# Open MPI 5 learns of its other tasks only through PMIx, which Flux has only with the plugin flux-pmix.
# No other work is given PMIx, since MPICH refuses to start if it is offered both ways.
muster_check_mpi() {
  local muster_words muster_folder muster_folders
  [[ ${muster[mode]} == submit && ${command//[[:space:]]/} && ${muster_expanded[optionFlags]} != *pmi=* ]] || return 0
  ((${muster[tasks]} > 1 || (${muster[tasks]} == 0 && ${muster[size]} > 1))) || return 0
  muster_split "$command"
  muster_find_mpi "${muster_words[@]}" && [[ $muster_mpi == "Open MPI 5" ]] || return 0
  IFS=: read -r -a muster_folders < <(flux config builtin shell_pluginpath)
  for muster_folder in "${muster_folders[@]}" "${muster[base]}/view/lib/flux/shell/plugins"; do
    [[ -e $muster_folder/pmix.so ]] || continue
    muster_expanded[optionFlags]="-opmi=pmix ${muster_expanded[optionFlags]}"
    return
  done
  muster_refuse_mpi "this Flux lacks flux-pmix, so set runtime: openmpi"
}

muster_run_work() {
  local muster_status muster_ending muster_archive_options=() muster_dump
  muster_check_mpi
  muster_set_archive_options
  while :; do
    muster_run_lead_broker
    muster_status=$?
    [[ -e $muster_dir/restart ]] && muster_is_in running && ! muster_has_reported attempts && continue
    break
  done

  muster_ending="the lead's broker $(muster_describe_exit "$muster_status")"
  if [[ ${muster[archive]} ]] && muster_has_reported attempts && ! muster_save_archive; then
    echo "muster: the archive was not saved: $muster_ending" >&2
    [[ ${muster_reported[exitCode]} == 0 ]] && muster_report reason BrokerFailed message "the work succeeded, but its archive was not saved"
  fi
  muster_has_reported exitCode && return
  # A broker that refuses its configuration would refuse it in the next pod too.
  if ((muster_status <= 128)) && muster_is_in running && ! muster_has_reported attempts; then
    muster_fail BrokerFailed "$muster_ending before the work began; see the log${muster[quiet]:+, without logging.quiet}"
  fi
  if ((muster_status == 0)) && muster_is_in running; then
    muster_fail OutcomeUnknown "$muster_ending before the work had a result"
  fi
  muster_give_up "$muster_ending" "$muster_status"
}
