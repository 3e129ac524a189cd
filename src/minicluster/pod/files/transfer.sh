#!/bin/bash
# The CLI runs this in a pod, to send files and to wait for results. blocks.sh has the format.
# It exits with 1 and a message if it fails, with 3 if the CLI may try again, and with 4 if the pod is about to fail.
# Usage: transfer.sh upload SECONDS        Prints `send` and takes the upload, unless the pod has it within that time.
#        transfer.sh kind PATH             Prints `folder` or `other`.
#        transfer.sh put FOLDER            Prints `send`, and unpacks its input there.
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
  if (($1 == 0)); then take_upload first; else take_upload again; fi || exit $(($? == 3 ? 3 : 4))
}

put() {
  (muster_enter_work_folder && mkdir -p -- "$1") 2>/dev/null
  enter "$1"
  echo send
  unpack refuse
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

# The mark that a claim keeps of the upload no longer needs its list of files.
release() {
  (muster_enter_work_folder && has_mark upload && : >"$marks.upload") 2>/dev/null
  echo "$1" >"$muster_dir/results-taken" && muster_ring supervisor
}

case $1 in
upload | put) "$@" ;;
kind) enter . && if [[ -d $2 ]]; then echo folder; else echo other; fi ;;
list) enter . && shopt -s nullglob && printf '%s\0' * | head -z -n 20 ;;
await-results) await_results ;;
release) release "$2" ;;
*) problem="it was started by a later version of Muster; upgrade the CLI" && false ;;
esac
status=$?
((status != 1)) || fail "$problem"
exit "$status"
