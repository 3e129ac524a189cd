# shellcheck shell=bash
# The lead's wait for the results to be downloaded. The Job removes the workers only once the lead has exited, so this
# keeps every pod. The CLI, through transfer.sh, reads and writes these files:
#   results-wait    "SINCE UNTIL HAS_FAILED", with times in seconds since the epoch.
#   results-lease   A time until which a download is under way.
#   results-taken   The value for the report's field `results`, once the download is complete.

are_results_awaited() {
  local now leased_until
  printf -v now '%(%s)T' -1
  read -r leased_until 2>/dev/null <"$muster_dir/results-lease"
  [[ ! $muster_is_told_to_stop && ! -s $muster_dir/results-taken ]] && ((now < muster_results_until || now < leased_until))
}

await_download() {
  local now has_failed=1
  [[ ${muster[keepSeconds]} && ! $muster_is_told_to_stop ]] && muster_is_lead && muster_has_reported attempts || return 0
  muster_is_in stopping lost && return
  [[ ${muster_reported[exitCode]} != 0 || ${muster_reported[reason]} ]] || has_failed=0
  printf -v now '%(%s)T' -1
  muster_results_until=$((now + ${muster[keepSeconds]}))
  echo "$now $muster_results_until $has_failed" >"$muster_dir/results-wait"
  muster_tell_collector end-spool
  while are_results_awaited; do muster_await_ring "$muster_bell" 1; done
  [[ ! -s $muster_dir/results-taken ]] || muster_report results "$(<"$muster_dir/results-taken")"
}
