# shellcheck shell=bash
# Puts the files that arrive as input in the present directory. Nothing there changes unless all of them have arrived.
source "$muster_files/blocks.sh"

# The blocks of the upload, as they arrived. The work may change its own copies, so other pods are given these.
upload_file=${muster[base]}/muster-upload
# This says how far this pod is with the upload: nothing, `done`, or why it has failed.
upload_state=$muster_dir/upload
# Where the working directory outlasts the pod, this file in it says whose upload it has.
upload_mark=.muster-upload

# shellcheck disable=SC2034 # Not every script that sources this needs it.
missing_tar="files cannot be copied, since the image has no GNU tar"

has_tar() {
  [[ $(tar --version 2>/dev/null) == *"GNU tar"* ]]
}

# Usage: move_into FROM TO. Moves what is in one folder into another, and merges the folders that both have.
move_into() {
  local entry whole=()
  shopt -s dotglob nullglob
  for entry in "$1"/*; do
    if [[ -d $entry && ! -L $entry && -d $2/${entry##*/} ]]; then
      move_into "$entry" "$2/${entry##*/}" || return
    else
      whole+=("$entry")
    fi
    ((${#whole[@]} < 500)) || { mv -f -t "$2" -- "${whole[@]}" && whole=(); } || return
  done
  ((${#whole[@]} == 0)) || mv -f -t "$2" -- "${whole[@]}"
}

# Usage: unpack [COPY]. It returns as receive_blocks does, and leaves the cause of another failure in `problem`.
unpack() {
  local staging status
  staging=$(mktemp -d ./.muster-partial-XXXXXX 2>&1) || { problem="$PWD cannot be written: ${staging##*: }" && return 1; }
  problem=$(
    exec 2>&1
    receive_blocks "$1" | { tar -x -b 128 -f - --no-same-owner --warning=no-timestamp -C "$staging" && cat >/dev/null; }
    statuses=("${PIPESTATUS[@]}")
    ((statuses[0] != 3)) || exit 3
    ((statuses[0] == 0 && statuses[1] == 0)) && move_into "$staging" . || exit 1
  )
  status=$?
  problem=${problem%%$'\n'*}
  # This is how tar says that the disk filled up in the middle of a write.
  problem=${problem/Wrote only */No space left on device}
  rm -rf "$staging" "${block_files[@]}"
  return "$status"
}

# Takes the upload from the CLI or from another pod, unless that is happening already. It returns as unpack does.
take_upload() {
  local status
  mkdir "$upload_state.lock" 2>/dev/null || return 3
  [[ -s $upload_state ]] || unpack "${muster[uploadPort]:+$upload_file}"
  status=$?
  if ((status == 0)); then
    [[ ! ${muster[workingDirLasts]} ]] || echo "${muster[owner]}" >"$upload_mark"
    echo 'done' >"$upload_state"
  else
    rm -f "$upload_file"
    ((status == 3)) || echo "pod $MUSTER_POD_NAME cannot store the upload: $problem" >"$upload_state"
  fi
  rmdir "$upload_state.lock"
  return "$status"
}
