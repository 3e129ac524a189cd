# shellcheck shell=bash
# Prints the frames that flood-send.sh makes, with filters. The collector reads only their headers.

# This leaves only the header of such a frame, which then begins with `flood`.
# The last line of a chunk may be cut, so it is left as it is.
muster_hide_floods=$'$!{ /^\036muster [12]\\* /{ s/muster/flood/; s/ / \\\n/4; P; d; }; }'

# Usage: muster_print_flood FILE FIRST LAST COUNT [TASK]
# Prints the frames of a chunk from one header to another. They follow each other there, and there are COUNT of them.
# TASK is given if all are of that task.
muster_print_flood() {
  local lines start=$'^\036muster ' to_record='s/^[^ ]* \(.\). \([^ ]*\) [^ ]*/\2 \1/'
  sed "/$start${2/\*/.}/,\$!d; /$start${3/\*/.}/{ $to_record; q; }; $to_record" "$1" >"$1.records"
  sed $'s/^[^ ]* . //; s/\\\\n$//; s/\\\\n/\\\n/g; s/\\\\0036/\036/g; s/\\\\0134/\\\\/g' "$1.records" >"$1.text"
  cat "$1.text"
  lines=$(wc -l <"$1.text")
  muster_add_to_spool $(($4 * 3900)) cat "$1.records"
  if [[ $5 ]]; then index_lines "$5" "$lines"; else index_records "$1.records"; fi
  make_room_in_index
}
