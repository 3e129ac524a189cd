# shellcheck shell=bash
# The lead's broker, from its start to its verdict.

# Flux passes these paths through a shell, so it is given plain ones. The extension chooses the format.
muster_archive_options() {
  [[ ${muster[archive]} ]] || return 0
  local extension=.tar.gz
  [[ ${muster[archive]} == *.tar ]] && extension=.tar
  muster_dump=$muster_state/dump$extension
  muster_archive=("-Scontent.dump=$muster_dump")
  if [[ -e ${muster[archive]} ]]; then
    ln -sf "$(realpath -- "${muster[archive]}")" "$muster_state/restore$extension"
    muster_archive+=("-Scontent.restore=$muster_state/restore$extension")
  fi
  local folder
  folder=$(dirname -- "${muster[archive]}")
  if ! mkdir -p -- "$folder" || [[ ! -w $folder ]]; then
    muster_fail StartFailed "the archive could not be saved later: $folder is not writable"
  fi
}

# The old archive is replaced only by a whole new one.
muster_save_archive() {
  flux python -m tarfile --test "$muster_dump" &>/dev/null && cp -- "$muster_dump" "${muster[archive]}.partial" &&
    mv -f -- "${muster[archive]}.partial" "${muster[archive]}"
}

# A cluster that shrinks before it has started would wait for ever for brokers that are gone.
muster_watch_quorum() {
  local size
  while muster_pause 1 && [[ ! -e $muster_state/joined ]]; do
    muster_read_size size
    if [[ $size ]] && ((size < $1)); then
      : >"$muster_state/restart"
      kill -TERM "$muster_broker"
      return
    fi
  done
}

muster_run_lead_broker() {
  local muster_size muster_quorum=${muster[quorum]} muster_words muster_watcher muster_status
  muster_read_size muster_size
  [[ $muster_size ]] && ((muster_size < ${muster[size]})) || muster_size=${muster[size]}
  ((muster_quorum <= muster_size)) || muster_quorum=$muster_size
  # shellcheck disable=SC2001
  brokerOptions=$(sed "s/-Sbroker.quorum=${muster_last_quorum:-${muster[quorum]}}\b/-Sbroker.quorum=$muster_quorum/" <<<"$brokerOptions")
  muster_last_quorum=$muster_quorum
  muster_make_program "$muster_size"
  rm -f "$muster_state/restart" "$muster_state"/dump.*
  muster_start_broker "$cfg" "${muster_archive[@]}" "$BASH" "$muster_files/work.sh" "${muster_words[@]}"
  echo "$muster_broker" >"$muster_state/broker"
  muster_watch_quorum "$muster_quorum" &
  muster_watcher=$!
  wait "$muster_broker" 2>/dev/null
  muster_status=$?
  kill "$muster_watcher" 2>/dev/null
  rm -f "$muster_state/broker"
  return "$muster_status"
}

# Returns only when the work has a result.
muster_run_lead() {
  local muster_began muster_status muster_ending muster_archive=() muster_dump
  muster_began=$(muster_now_ms)
  muster_archive_options
  while :; do
    muster_run_lead_broker
    muster_status=$?
    [[ -e $muster_state/restart && ! -e $muster_state/report.attempts && ! -e $muster_state/stopping ]] || break
  done
  muster_print_time fluxstart "$muster_began"
  muster_ending="the lead's broker $(muster_describe_exit "$muster_status")"
  if [[ ${muster[archive]} && -e $muster_state/report.attempts ]] && ! muster_save_archive; then
    echo "muster: the archive was not saved: $muster_ending" >&2
    [[ $(muster_reported exitCode) == 0 ]] && muster_report reason BrokerFailed message "the work succeeded, but its archive was not saved"
  fi
  muster_reported exitCode >/dev/null && return
  [[ -e $muster_state/stopping ]] && exit "$muster_lost_code"
  # A broker that refuses its configuration would refuse it in the next pod too.
  if ((muster_status <= 128)) && [[ ! -e $muster_state/report.attempts ]]; then
    muster_fail BrokerFailed "$muster_ending before the work began; see the log${muster[quiet]:+, without logging.quiet}"
  fi
  muster_give_up "$muster_ending"
}
