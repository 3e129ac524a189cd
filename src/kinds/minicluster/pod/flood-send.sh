# shellcheck shell=bash
# Bash moves only a few megabytes a second, so the bulk of a flood of lines passes through filters and files instead.
# This makes frames of the kind `*`, and flood-print.sh prints them. The files are in memory.

# These make a frame of each 3,900 bytes of whole lines. `fold -s` breaks after a blank, so while it runs each line ends
# with one, and the text's own blanks are replaced with two bytes that escaped text lacks.
muster_fold_lines() {
  sed "\$d; $muster_escape_bytes; s/\$/\\\\/" | tr ' \t\n' '\036\000 ' | fold -b -s -w "$muster_frame_bytes" | tr '\036\000 ' ' \tn'
  [[ ${PIPESTATUS[*]} != *[1-9]* ]]
}

# Usage: muster_send_flood FILE. Sends all but the file's last line. It works on the variables of muster_relay_stream.
# It fails, and sends nothing, if a line is too long for a frame or holds NUL, or if the image's grep is not GNU's.
muster_send_flood() {
  local count frames=$muster_task_files.frames.$stream.$((recent_file + 1))
  muster_fold_lines <"$1" | nl -b a -w 1 -s ' ' -v $((place + 1)) >"$1.lines"
  [[ ${PIPESTATUS[*]} != *[1-9]* ]] && count=$(wc -l <"$1.lines") && ((count > 3)) || return 1
  grep --line-buffered -q -e '[^n]$' -e '[^\\]n$' -e '\\0000' "$1.lines"
  (($? == 1)) || return 1
  # The collector reads the first frame, which may end a line, and the last two, which may be the task's last words.
  sed "2,$((count - 2)){ s/^/"$'\036'"muster $stream* $muster_task /; b; }; s/^/"$'\036'"muster $stream= $muster_task /" \
    "$1.lines" >"$frames" || return 1
  rm -f "$1.lines" "$muster_task_files.frames.$stream.$((recent_file - 1))"
  # One write for each line keeps other writers' frames out of it.
  grep --line-buffered -a '' "$frames"
  place=$((place + count)) held=0 recent_file=$((recent_file + 1)) recent_bytes=0 size=$((count * muster_frame_bytes))
} 2>/dev/null
