# shellcheck shell=bash
# Turns one stream of a task into frames. task.sh runs this once for standard output and once for standard error.

muster_frame_bytes=3900
# A line that is longer than this is printed in parts, so another task's output may come between them.
muster_longest_line=$((1024 * 1024))
# A launcher that is killed drops what it was carrying, so the latest frames are kept in two files of at least this size.
muster_recent_bytes=$((128 * 1024))
# The bracket matches only NUL.
muster_escape_bytes=$'s/\\\\/\\\\0134/g; s/[^\001-\377]/\\\\0000/g; s/\036/\\\\0036/g'
# This escapes a chunk, and ends it with <RS> to show that it is whole.
muster_escape=$muster_escape_bytes$'; $!s/$/\\\\n/; $s/$/\036/'

# Usage: muster_send_piece MARK. Sends `piece`. This function and the next seven work on the local variables of
# muster_relay_stream, because bash is slow to pass long arguments.
muster_send_piece() {
  local frame=$'\036'"muster $stream$1 $muster_task $((++place)) $piece"
  echo -E "$frame" >>"$muster_task_files.frames.$stream.$recent_file"
  echo -E "$frame"
  ((recent_bytes += ${#frame}))
} 2>/dev/null

muster_drop_old_frames() {
  ((recent_bytes > muster_recent_bytes)) || return 0
  rm -f "$muster_task_files.frames.$stream.$((recent_file - 1))"
  recent_bytes=0 recent_file=$((recent_file + 1))
}

# Usage: muster_save [COMMAND...]. Adds the command's output, or else `piece`, to the task's file.
muster_save() {
  [[ $log_file ]] || return 0
  if (($# > 0)); then "$@"; else printf %b "$piece"; fi 2>/dev/null >>"$log_file" && return
  log_file=
  muster_report_to_log "the output of task $muster_task could not be written to logging.directory, and the rest is missing there"
}

# Sends the whole lines in `text`, or else all of it up to an escape that may be cut. It leaves the rest in `text`.
muster_send_lines() {
  local piece mark='='
  if [[ $text == *'\n'* ]]; then
    piece=${text%'\n'*}'\n' held=0
  else
    piece=$text
    [[ ${text: -4} != *\\* ]] || piece=${text%\\*}
    (((held += ${#piece}) > muster_longest_line)) && held=0 || mark=+
  fi
  text=${text:${#piece}}
  muster_save
  muster_send_piece "$mark"
}

# Sends the last of a chunk. The start of a line is held back, so that it does not mix with other tasks' lines, unless
# it redraws a progress bar.
muster_send_rest() {
  local piece
  [[ $text != *'\n'* ]] || muster_send_lines
  piece=$text
  muster_save
  if [[ $piece == *$'\r'* ]] || ((muster_task_count == 1 || (held += ${#piece}) > muster_longest_line)); then held=0; fi
  if [[ $piece ]] && ((held)); then muster_send_piece +; elif [[ $piece ]]; then muster_send_piece '='; fi
}

# Reads an escaped chunk.
muster_relay_chunk() {
  local text='' more
  while read -r -N $((muster_frame_bytes - ${#text})) more && [[ ${more: -1} != $'\036' ]]; do
    text+=$more size=$((size + ${#more}))
    muster_send_lines
  done
  text+=${more%$'\036'} size=$((size + ${#more}))
  muster_send_rest
  [[ $more == *$'\036' ]] || muster_report_to_log "some output of task $muster_task is missing, since sed or tr failed"
}

# Prints a chunk of up to 2 MiB. Starting dd costs more than its reads, so each takes several, and ends once none is ready.
muster_print_large_chunk() {
  local count
  reads=1 muster_print_chunk
  for ((count = 0; count < 5; count++)); do
    read -t 0 || { muster_pause 0.003 && read -t 0; } || return 0
    dd if=/dev/stdin iflag=nonblock bs=65536 count=6 2>/dev/null
  done
  return 0
}

muster_relay_flood() {
  local bytes file=$muster_task_files.chunk.$stream
  { muster_print_large_chunk && echo; } >"$file"
  if muster_send_block "$file"; then muster_save cat "$file.block"; else bytes=0; fi
  size=$bytes
  muster_relay_chunk < <(tail -c "+$((bytes + 1))" "$file" | sed "$muster_escape" | tr -d '\n')
  : >"$file" && : >"$file.block"
}

# Usage: muster_report_to_log MESSAGE. A line that is no frame reaches the lead's log as it is.
muster_report_to_log() {
  printf 'muster: %s\n' "$1" 2>/dev/null
}

# Usage: muster_relay_stream STREAM
# No process but this one runs while the task is silent. After a small chunk it pauses, so that a task that prints
# line by line costs a few chunks a second. The pauses are too short for a faster task to fill the pipe.
muster_relay_stream() {
  local stream=$1 place=0 held=0 chunks=0 recent_bytes=0 recent_file=1000000000 log_file=$muster_log_file size
  local IFS='' text start nul reads=1 start_bytes=400 socket='' no_blocks_until=0
  export LC_ALL=C PATH=$muster_own_path
  unset LD_PRELOAD
  while :; do
    size=0
    if muster_read_start; then
      [[ $start ]] || break
      muster_escape_text "$start"
      muster_send_rest
    elif ((reads > 1)); then
      muster_relay_flood
    else
      muster_relay_chunk < <({ muster_print_chunk && echo; } | sed "$muster_escape" | tr -d '\n')
    fi
    muster_drop_old_frames
    muster_choose_reads "$size"
    ((++chunks > 4 && size < 16384)) || continue
    if ((size < 1024)); then muster_pause 0.1; else muster_pause 0.01; fi
  done
  piece='' muster_send_piece .
}
