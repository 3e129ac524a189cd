# shellcheck shell=bash
# The spool holds the lead's latest output on disk, with the task and stream of each piece, which the container's log
# lacks. The collector writes it with the functions below, and the CLI reads it through spool-reader.sh.
#
# It is a folder of numbered segments. Each begins with the line "<RS>segment NUMBER LINES", where LINES counts the
# lines of output before it. Every other line is "TASK STREAM TEXT", or else "<RS>block TASK STREAM BYTES", which that
# many bytes follow. The oldest segment is deleted to make room, but not while a reader that still needs it holds a lease.

source "$muster_files/line-index.sh"

muster_spool_folder=${muster[base]}/muster-output
# This file is empty while the spool is open. It then says why it ended: `closed`, or `failed` if it could not be written.
muster_spool_end=$muster_dir/spool-end
muster_segment_bytes=$((512 * 1024))
muster_kept_segments=32
# How long `muster run` has to connect after the container starts.
muster_connect_seconds=15
# The longest wait for readers at the end of the spool, and in all once the pod is stopping.
muster_spool_end_seconds=60
muster_spool_stop_seconds=4

# Usage: muster_write_lease READER SEGMENT SECONDS
# Says that this reader needs the segments from this one on, for that long. The file is overwritten in place, so that
# it is never seen empty.
muster_write_lease() {
  local now
  printf -v now '%(%s)T' -1
  printf '%s %s\n' "$2" $((now + $3)) 1<>"$muster_dir/lease.$1"
}

# Usage: muster_is_held LEASE_FILE SEGMENT NOW
muster_is_held() {
  local first expiry
  IFS=' ' read -r first expiry 2>/dev/null <"$1" && ((first <= $2 && $3 < expiry))
}

# Usage: muster_is_segment_leased SEGMENT
muster_is_segment_leased() {
  local file now
  printf -v now '%(%s)T' -1
  # A reader takes its own lease before it ends the expected one, so that one is read before the others are listed.
  muster_is_held "$muster_dir/lease.expected" "$1" "$now" && return
  for file in "$muster_dir"/lease.*; do muster_is_held "$file" "$1" "$now" && return; done
  return 1
}

# Usage: muster_await_readers SEGMENT [DEADLINE]
# Waits until no reader needs this segment. The deadline is a value of $SECONDS.
muster_await_readers() {
  while muster_is_segment_leased "$1" && ((SECONDS <= ${2:-SECONDS})); do
    if muster_is_in stopping; then
      ((muster_spool_stop_pauses++ < muster_spool_stop_seconds * 50)) || return 0
    fi
    muster_pause 0.02
  done
}

# Usage: muster_end_spool REASON
muster_end_spool() {
  muster_is_spool_open=
  echo "$1" >"$muster_spool_end"
  muster_await_readers "$muster_segment" $((SECONDS + muster_spool_end_seconds))
}

# The disk is probably full. Readers go on with the container's log, and the work gets the space back.
muster_abandon_spool() {
  muster_end_spool failed
  rm -rf "$muster_spool_folder"
}

muster_print_segment_header() {
  printf '\036segment %s %s\n' "$muster_segment" "$muster_spool_lines"
}

muster_begin_segment() {
  muster_print_segment_header 2>/dev/null >"$muster_spool_folder/$muster_segment"
}

# Moves on to the next number. A block ends a segment early, so more segments are kept if they are small.
muster_end_segment() {
  muster_segment_sizes[muster_segment++]=$muster_segment_size
  muster_spool_bytes=$((muster_spool_bytes + muster_segment_size)) muster_segment_size=0
  while ((muster_segment - muster_oldest >= muster_kept_segments)) &&
    ((muster_spool_bytes - muster_segment_sizes[muster_oldest] >= (muster_kept_segments - 1) * muster_segment_bytes)); do
    muster_await_readers "$muster_oldest"
    rm -f "$muster_spool_folder/$muster_oldest"
    muster_spool_bytes=$((muster_spool_bytes - muster_segment_sizes[muster_oldest]))
    unset "muster_segment_sizes[$((muster_oldest++))]"
  done
}

# Writes `text` to the container's log, and sets `lines`. Each line break is one character that decoding saves.
muster_write_log() {
  local decoded bare
  if [[ ! $text =~ \\0 ]]; then
    printf -v decoded %b "$text"
    lines=$((${#text} - ${#decoded}))
    # Unlike printf, echo does not make a system call for each line. But it could take a part of a line for an option.
    if ((lines > 0)); then echo -nE "$decoded"; else printf %s "$decoded"; fi
    return
  fi
  printf %b "$text"
  if ((${#text} > 1024)); then
    lines=$(printf %b "$text" | wc -l)
  else
    bare=${text//\\n/}
    lines=$(((${#text} - ${#bare}) / 2))
  fi
}

muster_open_spool() {
  muster_segment_sizes=() muster_segment_size=0 muster_spool_bytes=0 muster_oldest=0
  muster_segment=0 muster_spool_lines=0 muster_unreported_bytes=0 muster_spool_stop_pauses=0 muster_is_spool_open=1
  # The user may have put a volume here that an earlier lead wrote to.
  [[ ! -e $muster_spool_folder ]] || rm -rf "$muster_spool_folder"
  if mkdir -m 700 "$muster_spool_folder" 2>/dev/null && muster_begin_segment; then
    [[ ! ${muster[readerExpected]} ]] || muster_write_lease expected 0 "$muster_connect_seconds"
    : >"$muster_spool_end"
  else
    muster_abandon_spool
  fi
}

# Usage: muster_add_to_spool BYTES COMMAND... The command writes a record, which holds the caller's number of `lines`.
muster_add_to_spool() {
  if [[ $muster_is_spool_open ]]; then
    "${@:2}" || muster_abandon_spool
    muster_segment_size=$((muster_segment_size + $1))
  fi
  muster_spool_lines=$((muster_spool_lines + lines))
  (($1 < 8192)) || muster_drained_at=$((SECONDS + 3))
  # The count tells a reader of the log how much the kubelet has dropped, even if this container is killed.
  if (((muster_unreported_bytes += $1) > muster_segment_bytes)); then
    muster_unreported_bytes=0
    { echo "$muster_spool_lines" 1<>"$muster_dir/report.lines" && muster_report; } 2>/dev/null
  fi
  return 0
}

# Usage: muster_write_record TASK STREAM
muster_write_record() {
  ((muster_segment_size < muster_segment_bytes)) || { muster_end_segment && muster_begin_segment; } || return
  echo -E "$1 $2 $text" 2>/dev/null >>"$muster_spool_folder/$muster_segment"
}

# A reader could not tell that a full disk has cut a block short, so each begins a segment, which appears only whole.
muster_write_block() {
  muster_end_segment
  { muster_print_segment_header && printf '\036block %s %s %s\n' "$1" "$2" "$4" && cat "$3"; } >"$muster_spool_folder/new" &&
    mv "$muster_spool_folder/new" "$muster_spool_folder/$muster_segment"
} 2>/dev/null

# Usage: muster_print_block TASK STREAM FILE BYTES. Writes a file of whole lines to the log and to the spool.
muster_print_block() {
  local lines
  cat "$3"
  lines=$(wc -l <"$3")
  muster_add_to_spool "$4" muster_write_block "$@"
  index_lines "$1" "$lines"
  make_room_in_index
}

# Usage: muster_print_output TASK STREAM. Writes the caller's `text` to the log and to the spool.
# TASK is a number, or `-` for hooks and Muster's messages. STREAM is 1 or 2. The text is escaped as in a frame. It is
# no argument, because bash is slow to pass long ones.
muster_print_output() {
  local lines
  ((${#text} > 0)) || return 0
  muster_write_log
  muster_add_to_spool $((${#text} + 8)) muster_write_record "$1" "$2"
  index_lines "$1" "$lines"
  [[ ${text: -2} != '\n' ]] || make_room_in_index
}

muster_close_spool() {
  { muster_report lines "$muster_spool_lines"; } 2>/dev/null
  [[ ! $muster_is_spool_open ]] || muster_end_spool closed
  # What the container runtime has not yet read from the terminal is lost when the container exits, and nothing shows
  # when it has caught up with a flood.
  while ((SECONDS < muster_drained_at)); do muster_pause 0.1; done
}
