#!/bin/bash
# The CLI runs this in a pod, to copy files. blocks.sh has the format. It exits with 1 and a message
# if it fails, with 3 if the CLI may try again, and with 4 if the pod is about to fail.
# Usage: transfer.sh upload SECONDS        Prints `send` and takes the upload, unless the pod has it within that time.
#        transfer.sh kind PATH             Prints `folder` or `other`.
#        transfer.sh put FOLDER            Prints `send`, and unpacks its input there.
#        transfer.sh get FOLDER PATTERN... Prints "matched NUMBER" for each pattern that does, the size, and the blocks.
#        transfer.sh list                  Prints some of the names in the working directory.
#        transfer.sh await-results         Prints results-wait once it exists. Each line of input renews the lease.
#        transfer.sh release RESULT        Lets the lead exit.
# shellcheck disable=SC2329 # The first argument names a function.
export LC_ALL=C
unset TAR_OPTIONS CDPATH
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/unpack.sh"
trap 'rm -f "${block_files[@]}"' EXIT
trap '' PIPE

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

# Usage: enter FOLDER. A relative one is in the working directory.
enter() {
  has_tar || fail "$missing_tar"
  muster_enter_work_folder 2>/dev/null || fail "the working directory is gone"
  cd -- "$1" 2>/dev/null || fail "there is no folder $1 that can be entered"
}

upload() {
  until [[ -s $muster_dir/work-folder ]]; do ((SECONDS < 60)) && muster_pause 0.02 || exit 3; done
  while [[ -e $upload_state.lock || (! -s $upload_state && $SECONDS -lt $1) ]]; do muster_pause 0.1; done
  [[ ! -s $upload_state ]] || { [[ $(<"$upload_state") == 'done' ]] && exit 0 || exit 4; }
  enter .
  echo send
  # If the files cannot be stored, the pod fails with the cause.
  take_upload || exit $(($? == 3 ? 3 : 4))
}

put() {
  (muster_enter_work_folder && mkdir -p -- "$1") 2>/dev/null
  enter "$1"
  echo send
  unpack
}

# Usage: match PATTERN... Leaves the paths in `found`. One that leads upwards is made absolute.
match() {
  local IFS='' number=0 pattern matches path
  shopt -s nullglob globstar
  found=()
  for pattern in "$@"; do
    matches=()
    # shellcheck disable=SC2206
    if [[ -e $pattern || -L $pattern ]]; then matches=("$pattern"); elif [[ $pattern == *[*?[]* ]]; then matches=($pattern); fi
    for path in "${matches[@]}"; do
      [[ -e $path || -L $path ]] || continue
      [[ /$path/ != */../* ]] || path=$(realpath -s -- "$path")
      found+=("$path")
    done
    [[ ! -e ${matches[0]} && ! -L ${matches[0]} ]] || echo "matched $number"
    number=$((number + 1))
  done
}

print_found() {
  printf '%s\0' "${found[@]}"
}

# tar exits with 1 if a file changed while it was read. It has then said so, and has sent the file as it found it.
get() {
  local found answers answer
  enter "$1"
  match "${@:2}"
  if ((${#found[@]} > 0)); then
    echo "size $(print_found | du -scb --files0-from=- 2>/dev/null | tail -n 1 | cut -f 1)"
    exec {answers}<&0
    print_found | tar -c -b 128 -f - -P --hard-dereference --exclude='.muster-*' --no-unquote --null -T - | send_blocks "$answers"
    set -- "${PIPESTATUS[@]}"
    (($3 == 0)) || exit 3
    (($2 <= 1)) || exit 1
  fi
  echo end
  # Kubernetes drops the output that is still on its way when a command exits.
  while read -r -t 120 answer && [[ $answer != 'done' ]]; do :; done
}

await_results() {
  local now
  until [[ -s $muster_dir/results-wait ]]; do
    read -r -t 0.1 _ || (($? > 128)) || exit 3
  done
  cat "$muster_dir/results-wait"
  while read -r -t 60 _; do
    printf -v now '%(%s)T' -1
    echo $((now + 30)) 1<>"$muster_dir/results-lease"
  done
}

case $1 in
upload | put | get) "$@" ;;
kind) enter . && if [[ -d $2 ]]; then echo folder; else echo other; fi ;;
list) enter . && printf '%s\0' * | head -z -n 20 ;;
await-results) await_results ;;
release) echo "$2" >"$muster_dir/results-taken" && muster_ring supervisor ;;
esac
status=$?
((status != 1)) || fail "$problem"
exit "$status"
