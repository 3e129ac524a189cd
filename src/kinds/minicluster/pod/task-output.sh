# shellcheck shell=bash
# Turns one stream of a task into frames. task.sh runs this once for standard output and once for standard error.

muster_frame_bytes=3900
# A line that is longer than this is printed in parts, so another task's output may come between them.
muster_longest_line=$((1024 * 1024))
# A launcher that is killed drops what it was carrying, so the latest frames are kept in two files of about this size.
muster_recent_bytes=$((128 * 1024))
# This escapes a chunk, and puts <RS> before the part that follows its last line break. The bracket matches only NUL.
muster_escape=$'s/\\\\/\\\\0134/g; s/[^\001-\377]/\\\\0000/g; s/\036/\\\\0036/g; $!s/$/\\\\n/; $s/^/\036/'

# Usage: muster_print_chunk FIRST_BYTE. Prints that byte, and then all that can be read without waiting.
muster_print_chunk() {
  if [[ $1 ]]; then printf %s "$1"; else printf '\0'; fi
  if read -t 0; then dd bs=65536 count=1 2>/dev/null; fi
  echo
}

# This function and the next three work on the local variables of muster_relay_stream.
muster_send_piece() {
  muster_send "$stream$1" "$muster_task" $((++place)) "$2" >>"$muster_task_files.frames.$stream.$recent_file"
  muster_send "$stream$1" "$muster_task" "$place" "$2"
  ((recent_bytes += ${#2} + 30))
} 2>/dev/null

# Usage: muster_send_text MARK TEXT. The last frame gets the mark, and the others a plus.
muster_send_text() {
  local at=0 length=${#2}
  for (( ; at + muster_frame_bytes < length; at += muster_frame_bytes)); do
    muster_send_piece + "${2:at:muster_frame_bytes}"
  done
  muster_send_piece "$1" "${2:at}"
  ((recent_bytes > muster_recent_bytes)) || return 0
  rm -f "$muster_task_files.frames.$stream.$((recent_file - 1))"
  recent_bytes=0 recent_file=$((recent_file + 1))
}

muster_save_text() {
  [[ $log_file ]] || return 0
  printf %b "$1" 2>/dev/null >>"$log_file" && return
  log_file=
  muster_report_to_log "the output of task $muster_task could not be written to logging.directory, and the rest is missing there"
}

# Usage: muster_relay_chunk LINES REST
# The rest of a line is held back, so that it does not mix with other tasks' lines, unless it redraws a progress bar.
muster_relay_chunk() {
  muster_save_text "$1$2"
  [[ ! $1 ]] || held=0
  ((held += ${#2}))
  if [[ $2 == *$'\r'* ]] || ((muster_task_count == 1 || held > muster_longest_line)); then
    held=0
    muster_send_text '=' "$1$2"
  else
    [[ ! $1 ]] || muster_send_text '=' "$1"
    [[ ! $2 ]] || muster_send_text + "$2"
  fi
}

# Usage: muster_report_to_log MESSAGE. A line that is no frame reaches the lead's log as it is.
muster_report_to_log() {
  printf 'muster: %s\n' "$1" 2>/dev/null
}

# Usage: muster_relay_stream STREAM
# No process but this one runs while the task is silent. After a small chunk it pauses, so that a task that prints
# line by line costs a few chunks a second. The pauses are too short for a faster task to fill the pipe.
muster_relay_stream() {
  local stream=$1 place=0 held=0 chunks=0 recent_bytes=0 recent_file=1000000000 log_file=$muster_log_file first text parts
  local IFS=$'\036'
  export LC_ALL=C PATH=$muster_own_path
  unset LD_PRELOAD
  set -f
  while IFS= read -r -d '' -n 1 first; do
    text=$(muster_print_chunk "$first" | sed "$muster_escape" | tr -d '\n')
    [[ $text == *$'\036'* ]] || muster_report_to_log "some output of task $muster_task is missing, since sed or tr failed"
    # shellcheck disable=SC2206
    parts=($text)
    muster_relay_chunk "${parts[0]}" "${parts[1]}"
    ((++chunks > 4 && ${#text} < 16384)) || continue
    if ((${#text} < 1024)); then muster_pause 0.1; else muster_pause 0.01; fi
  done
  muster_send_piece . ''
}
