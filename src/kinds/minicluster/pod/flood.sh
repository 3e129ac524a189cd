# shellcheck shell=bash
# Bash moves only a few megabytes a second, so the bulk of a flood of lines passes through filters and files instead.
# The sender makes frames of the kind `*`, and the collector reads only their headers. The files are in memory.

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

# The collector's part follows. This leaves only the header of such a frame, which then begins with `flood`.
# The last line of a chunk may be cut, so it is left as it is.
muster_hide_floods=$'$!{ /^\036muster [12]\\* /{ s/muster/flood/; s/ / \\\n/4; P; d; }; }'

# Usage: muster_print_flood FILE FIRST LAST COUNT
# Prints the frames of a chunk from one header to another. They follow each other there, and there are COUNT of them.
muster_print_flood() {
  local lines start=$'^\036muster ' to_record='s/^[^ ]* \(.\). \([^ ]*\) [^ ]*/\2 \1/'
  sed "/$start${2/\*/.}/,\$!d; /$start${3/\*/.}/{ $to_record; q; }; $to_record" "$1" >"$1.records"
  sed $'s/^[^ ]* . //; s/\\\\n$//; s/\\\\n/\\\n/g; s/\\\\0036/\036/g; s/\\\\0134/\\\\/g' "$1.records" >"$1.text"
  cat "$1.text"
  lines=$(wc -l <"$1.text")
  muster_add_to_spool $(($4 * 3900)) cat "$1.records"
}
