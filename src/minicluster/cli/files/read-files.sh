# shellcheck shell=bash
# The CLI sends this script to a pod, after pod/files/listing.sh, to read files there. The answer is in the blocks of
# pod/files/blocks.sh. The script exits with 1 and a message if it fails, and with 3 if the CLI may try again.
# Usage: SCRIPTS BYTES COMMAND FOLDER [PATTERN...]. The first BYTES of the input are a list, with a NUL after each item.
#   list      Describes what the patterns match, then what was uploaded, and then what matched before the work began.
#   get       Sends the files in the list as a tar archive. tar names those that it could not read, or that changed.
#   sum       For each "SIZE PATH" in the list, prints the SHA-256 of the file's first SIZE bytes.
#   results   Prints `seen` or `waiting` if the results wait for their download, and then the lead's report.
#   seen      Notes that the user has been told which patterns match nothing.
# shellcheck disable=SC2329 # An argument names a function.
export LC_ALL=C
unset TAR_OPTIONS CDPATH
muster_files=$1
source "$muster_files/common.sh"
source "$muster_files/blocks.sh" || exit 127
items=$muster_dir/items.$$
trap 'rm -f "${block_files[@]}" "$items"' EXIT
trap '' PIPE

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

list() {
  list_matches "$@"
  printf 'uploaded\0' && cat "$muster_dir/uploaded" 2>/dev/null
  printf 'before\0' && cat "$muster_dir/before" 2>/dev/null
  return 0
}

get() {
  [[ $(tar --version 2>/dev/null) == *"GNU tar"* ]] || fail "files cannot be copied, since the image has no GNU tar"
  tar -c -b 128 -f - -P --format=gnu --dereference --hard-dereference --ignore-failed-read --quoting-style=literal \
    --no-recursion --no-unquote --null -T "$items"
  (($? <= 1))
}

sum() {
  local item
  while IFS= read -r -d '' item; do head -c "${item%% *}" -- "${item#* }" | sha256sum; done <"$items"
}

results() {
  if [[ ! -s $muster_dir/results-wait || -s $muster_dir/results-taken ]]; then
    echo none
  elif [[ -e $muster_dir/results-seen ]]; then echo seen; else echo waiting; fi
  cat "$muster_dir/report"
}

seen() {
  : >"$muster_dir/results-seen"
}

head -c "$2" >"$items" || exit 1
[[ $4 == /* ]] || muster_enter_work_folder 2>/dev/null || fail "the working directory is gone"
# A folder that is missing has no files, and the work may yet make it.
if [[ -e $4 ]]; then
  cd -- "$4" 2>/dev/null || fail "there is no folder $4 that can be entered"
  exec {answers}<&0
  "$3" "${@:5}" | send_blocks "$answers"
  set -- "${PIPESTATUS[@]}"
  (($2 == 0)) || exit 3
  (($1 == 0)) || exit 1
fi
echo end
# Kubernetes drops the output that is still on its way when a command exits.
while read -r -t 120 answer && [[ $answer != 'done' ]]; do :; done
