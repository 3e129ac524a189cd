# shellcheck shell=bash
# The collector's side of what flood-slots.sh describes. It works on the collector's variables.
source "$muster_files/flood-slots.sh"
source "$muster_files/listener.sh"

# Usage: listen_for_blocks ADDRESS. Most work never floods, so the port is opened only when a task asks for it.
listen_for_blocks() {
  [[ ! $block_listener && $1 =~ ^[0-9.]+$ ]] || return 0
  MUSTER_POD_IP=$1 muster_listen "${muster[floodPort]}" flood-accept.sh </dev/null &>/dev/null &
  block_listener=$!
  # Bash would otherwise report its end in the log.
  disown
}

# Usage: take_block KIND TASK PLACE "SLOT BYTES"
take_block() {
  local stream=${1:0:1} key=$2.${1:0:1} file=$muster_slots.${4:0:1}
  is_new "$1" "$2" "$3" || return 0
  places[$key]=$3
  note_activity
  print_text "$2" "$stream" "${held[$key]}"
  unset 'held[$key]'
  if [[ $4 =~ ^[0-3]\ ([0-9]+)$ && -s $file ]]; then
    muster_print_block "$2" "$stream" "$file" "${BASH_REMATCH[1]}"
    rm -f "$file"
  else
    say "some output of task $2 is missing here, since it came after its attempt had ended"
  fi
}

# Frees the slots whose frames were lost with an earlier attempt.
free_slots() {
  local files=("$muster_slots".*)
  [[ ! -e ${files[0]} ]] || rm -f "${files[@]}"
}
