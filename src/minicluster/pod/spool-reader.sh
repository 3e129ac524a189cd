#!/bin/bash
# The CLI runs this in the lead, to read the spool that spool.sh describes.
# Usage: spool-reader.sh count            Prints the number of lines that the lead last reported.
#        spool-reader.sh follow ID FIRST  Prints the segments from FIRST on, and at last "<RS>closed" or "<RS>failed".
#        spool-reader.sh print ID FIRST   Does the same, but takes the spool to be closed where it now ends.
# While it follows, each line of input renews the lease. It is the number of the first segment that the CLI still
# needs, or `done`. A connection that is cut leaves the lease to expire, so that the CLI can come back.
LC_ALL=C
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/spool.sh"

mode=$1 lease_seconds=30

# Usage: find_segment FIRST. Sets `found` to the oldest segment from FIRST on, and fails if there is none.
find_segment() {
  local file number
  found=
  for file in "$muster_spool_folder"/[0-9]*; do
    number=${file##*/}
    [[ -e $file ]] && ((number >= $1 && number <= ${found:-number})) && found=$number
  done
  [[ $found ]]
}

# Prints what is new in the open segment, and fails if nothing is. A poll that finds nothing starts no process.
print_more() {
  local first
  IFS= read -r -N 1 first || return
  printf %s "$first"
  cat || exit
}

# Usage: print_segment NUMBER, with that segment as input. It returns once the segment is complete and printed.
print_segment() {
  local idle=0
  until [[ $mode == print || -s $muster_spool_end ]] || find_segment $(($1 + 1)); do
    if print_more; then idle=0; fi
    if ((idle++ < 200)); then muster_pause 0.03; else muster_pause 0.2; fi
  done
  print_more
  return 0
}

print_segments() {
  local next=$1 end
  while find_segment "$next"; do
    next=$((found + 1))
    print_segment "$found" <"$muster_spool_folder/$found"
  done
  read -r end <"$muster_spool_end"
  [[ $mode != print ]] || : "${end:=closed}"
  printf '\036%s\n' "${end:-failed}"
}

follow() {
  local id=$1 needed=$2
  # The container may have only just started.
  until [[ -e $muster_spool_end ]]; do
    ((SECONDS < muster_connect_seconds)) || exit 1
    muster_pause 0.03
  done
  muster_write_lease "$id" "$needed" "$lease_seconds"
  [[ $id != run-* ]] || muster_write_lease expected 0 0
  print_segments "$needed" &
  while read -r -t "$lease_seconds" needed && [[ $needed =~ ^[0-9]+$ ]]; do
    muster_write_lease "$id" "$needed" "$lease_seconds"
  done
  [[ $needed != 'done' ]] || muster_write_lease "$id" 0 0
  kill $! 2>/dev/null
  return 0
}

case $1 in
count) muster_has_reported linesSoFar && echo "${muster_reported[linesSoFar]}" ;;
follow | print) follow "$2" "$3" ;;
esac
