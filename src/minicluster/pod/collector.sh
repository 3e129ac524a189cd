#!/bin/bash
# The lead's collector. It reads the output of the hooks and of the launcher, with the tasks' frames among it. It writes
# the text to the container's log and to the spool, and passes the news to judge.sh. The lead's scripts send it:
#   begin N   Attempt N starts.          await   The next attempt waits for a pod that was lost.
#   verdict   Say how the attempt went.  close   The container is about to exit.
#   end-spool No more output will come, though the container stays.
#   say       Print this message, apart from the output around it.
export LC_ALL=C
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/spool.sh"
source "$muster_files/flood-print.sh"
source "$muster_files/judge.sh"
source "$muster_files/verdict.sh"
source "$muster_files/notice.sh"

# These are by task and stream: the place of the last frame, and the text that waits for the end of its line.
declare -A places held
frame_header='^muster ([^ ]+) ([0-9]+|-) ([0-9]+) '
# Bash cannot hold NUL, so each one in the text between frames becomes a frame.
nul_to_frame=$'s/[^\001-\377]/\036muster nul - 0 \\\n/g'

# Usage: print_text TASK STREAM TEXT. TEXT is escaped.
print_text() {
  local text=$3
  muster_print_output "$1" "$2"
}

# Prints text that came outside any frame. Its streams were merged, but Muster's own messages can be told apart.
print_plain() {
  local text stream=1
  [[ $1 != 'muster: '* || $1 == *$'\n'?* ]] || stream=2
  muster_escape_text "$1"
  muster_print_output - "$stream"
}

say() {
  print_plain "muster: $1"$'\n'
}

# Usage: is_new KIND TASK PLACE. A frame that was sent again is known by its place, and so is a gap.
is_new() {
  local key=$2.${1:0:1}
  (($3 > ${places[$key]:-0})) || return 1
  (($3 > ${places[$key]:-0} + 1)) || return 0
  unset 'held[$key]'
  say "some output of task $2 is missing here, since its launcher dropped it"
}

# Usage: take_output KIND TASK PLACE TEXT
take_output() {
  local text=$4
  is_new "$1" "$2" "$3" && take_text "$1" "$2" "$3"
}

# Usage: take_text KIND TASK PLACE. Holds or prints the caller's `text`, which comes next in its stream.
take_text() {
  local stream=${1:0:1} key=$2.${1:0:1}
  places[$key]=$3
  note_activity
  if [[ $1 == ?+ ]]; then
    held[$key]+=$text
    return
  fi
  [[ ! ${held[$key]} ]] || text=${held[$key]}$text
  unset 'held[$key]'
  muster_print_output "$2" "$stream"
  ((${#text} <= 4000)) || text=${text: -4000}
  note_output "$2" "$text" "$stream"
  [[ $1 != ?. ]] || note_closed "$2"
}

print_held() {
  local key
  for key in "${!held[@]}"; do
    print_text "${key%.*}" "${key#*.}" "${held[$key]}"'\n'
    note_output "${key%.*}" "${held[$key]}" "${key#*.}"
  done
  held=()
}

# Usage: take_frame KIND TASK NUMBER TEXT
take_frame() {
  case $1 in
  [12]'*') take_block "$@" ;;
  [12]?) take_output "$@" ;;
  nul) print_text - 1 '\0000' ;;
  begin)
    print_held
    places=()
    free_slots
    begin_attempt "$3"
    ;;
  reply) [[ ! -p $muster_dir/requests/$3.replies ]] || muster_post "$4" 1<>"$muster_dir/requests/$3.replies" ;;
  listen) listen_for_blocks "$4" ;;
  say) say "$4" ;;
  await) waiting_since=$now ;;
  verdict) give_verdict ;;
  end-spool) print_held && [[ $muster_is_spool_open ]] && muster_end_spool closed ;;
  close) closed_at=$SECONDS ;;
  *) take_news "$@" ;;
  esac
}

# Usage: take_part TEXT IS_LAST
# Takes what follows an <RS>: a frame and any text after it, or the first part of a frame, or no frame at all.
take_part() {
  local line=$1 rest=
  if [[ $1 == *$'\n'* && ${1:0:60} =~ $frame_header ]]; then
    line=${1:0:${#1}-1}
    [[ $line != *$'\n'* ]] || { line=${1%%$'\n'*} && rest=${1:${#line}+1}; }
    take_frame "${BASH_REMATCH[@]:1}" "${line:${#BASH_REMATCH[0]}}"
    [[ ! $rest ]] || print_plain "$rest"
  elif [[ $2 == 1 && $1 != *$'\n'* && ($1 == 'muster '* || 'muster ' == "$1"*) ]] && ((${#1} < 4096)); then
    unfinished=$'\036'$1
  else
    print_plain $'\036'"$1"
  fi
}

# Takes the frames from `at` on that continue one stream, as one piece, and leaves `at` at the last of them. It fails
# if there are none. Long lines and binary data come this way, so the text is copied as seldom as possible.
take_output_run() {
  local part=${parts[at]} task stream place start text='' count=0
  [[ ${part:0:60} =~ $frame_header && ${BASH_REMATCH[1]} == [12]= ]] || return 1
  stream=${BASH_REMATCH[1]%=} task=${BASH_REMATCH[2]}
  place=${places[$task.$stream]:-0}
  while ((count < 16 && at + count < last)); do
    start="muster $stream= $task $((place + count + 1)) " part=${parts[at + count]}
    [[ ${part:0:${#start}} == "$start" && ${part: -1} == $'\n' ]] || break
    part=${part:${#start}:-1}
    [[ ! $part =~ $'\n' ]] || break
    text+=$part count=$((count + 1))
  done
  ((count > 0)) || return 1
  at=$((at + count - 1))
  take_text "$stream=" "$task" $((place + count))
}

take_chunk() {
  local chunk parts at last start nul
  if muster_read_start; then
    chunk=$unfinished$start$'\036.'
  else
    chunk=$unfinished$(
      muster_print_chunk | sed "$nul_to_frame"
      printf '\036.'
    )
  fi
  unfinished=
  muster_choose_reads "${#chunk}"
  split_chunk
  last=$((${#parts[@]} - 2))
  [[ ! ${parts[0]} ]] || print_plain "${parts[0]}"
  for ((at = 1; at <= last; at++)); do
    take_output_run || take_part "${parts[at]}" $((at == last))
  done
}

split_chunk() {
  local IFS=$'\036'
  set -f
  # shellcheck disable=SC2206
  parts=($chunk)
  set +f
}

exec <>"$muster_collector_pipe" {bell}<>"$muster_dir/collector.bell"
muster_open_spool
reads=1 start_bytes=400 quick_polls=0 ticked_at=-1
# After `close`, a daemon that keeps printing gets two seconds.
until [[ $closed_at ]] && { ! read -t 0 || ((SECONDS > closed_at + 2)); }; do
  printf -v now '%(%s)T' -1
  if read -t 0; then
    take_chunk
    # In a flood more is sure to come soon.
    quick_polls=$((start_bytes == 1 ? 50 : 2))
  elif ((quick_polls-- > 0)); then
    muster_await_ring "$bell" 0.005
  else
    muster_await_ring "$bell" 0.05
  fi
  ((SECONDS == ticked_at)) && continue
  ticked_at=$SECONDS
  check_attempt
  update_notice
done
[[ ! $block_listener ]] || muster_kill_trees "$block_listener"
print_held
report_index
muster_close_spool
