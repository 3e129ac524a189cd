# shellcheck shell=bash
# Puts the files that arrive as input in the present directory. Nothing there changes unless all of them have arrived.
source "$muster_files/blocks.sh"
source "$muster_files/listing.sh"

# The blocks of the upload, as they arrived. The work may change its own copies, so other pods are given these.
upload_file=${muster[base]}/muster-upload
# This says how far this pod is with the upload: nothing, `done`, or why it has failed.
upload_state=$muster_dir/upload
# This describes the uploaded files as they arrived, since those that stay so are no results.
uploaded_listing=$muster_dir/uploaded
# Where the working directory outlasts the pod, files with this prefix say which of this job's inputs it has had.
marks=.muster-jobs/${muster[owner]}

# shellcheck disable=SC2034 # Not every script that sources this needs it.
missing_tar="files cannot be copied, since the image has no GNU tar"

has_tar() {
  [[ $(tar --version 2>/dev/null) == *"GNU tar"* ]]
}

# Usage: move_into FROM TO. Moves what is in one folder into another, and merges the folders that both have.
move_into() {
  local entry whole=()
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

# Usage: list_staged PATH. Adds the paths below this one in the staging folder to `staged`.
list_staged() {
  local entry
  for entry in "$staging/$1"/*; do
    [[ $entry == "$staging/./.muster-overwrite" ]] || staged+=("$1/${entry##*/}")
    [[ ! -d $entry || -L $entry ]] || list_staged "$1/${entry##*/}"
  done
}

# Whether the staged file at this path would replace a newer one with other content, of which the image has no copy.
is_outdated() {
  [[ -f $1 && ! -L $1 && $1 -nt $staging/$1 ]] || return 1
  [[ $1 -nt $muster_dir/never || $(stat -c %m -- "$1") != / ]] || return 1
  [[ ! -f $staging/$1 || $(sha256sum <"$1") != "$(sha256sum <"$staging/$1")" ]]
}

# Usage: place_staged POLICY. If a file in the pod is newer, `keep` leaves it alone and `refuse` changes nothing at all.
# An archive with the file .muster-overwrite replaces it, though under `keep` only if it is older than that file too.
place_staged() {
  local policy=$1 consent=$staging/.muster-overwrite path staged=() outdated=() names
  shopt -s dotglob nullglob
  list_staged .
  for path in "${staged[@]}"; do
    [[ -e $consent && ($policy == refuse || $consent -nt $path) ]] || ! is_outdated "$path" || outdated+=("${path#./}")
  done
  rm -f "$consent"
  if [[ $policy == refuse ]] && ((${#outdated[@]} > 0)); then
    printf -v names '%q, ' "${outdated[@]:0:3}"
    ((${#outdated[@]} <= 3)) || names+="and $((${#outdated[@]} - 3)) more"
    echo "$PWD has a newer copy of ${names%, }; leave out yours, or add --overwrite to replace it"
    return 1
  fi
  for path in "${outdated[@]}"; do rm -- "$staging/$path"; done
  move_into "$staging" . || return
  [[ ${muster[keepSeconds]} ]] || return 0
  { print_folder && for path in "${staged[@]}"; do describe "$path"; done && flush_queue; } >>"$uploaded_listing"
}

# Removes the staging folders that have not changed for an hour, such as those of a pod that was killed.
remove_abandoned() {
  local folder changed now
  printf -v now '%(%s)T' -1
  for folder in ./.muster-partial-??????; do
    [[ -d $folder ]] || continue
    read -r _ changed _ < <(du -s --time=ctime --time-style=+%s "$folder" 2>/dev/null) || continue
    ((now - changed < 3600)) || rm -rf "$folder" 2>/dev/null
  done
}

# Usage: unpack POLICY [COPY]. It returns as receive_blocks does, and leaves the cause of another failure in `problem`.
unpack() {
  local staging status
  remove_abandoned
  staging=$(mktemp -d ./.muster-partial-XXXXXX 2>&1) || { problem="$PWD cannot be written: ${staging##*: }" && return 1; }
  problem=$(
    exec 2>&1
    receive_blocks "$2" | { LC_ALL=C tar -x -b 128 -f - --no-same-owner --warning=no-timestamp -C "$staging" && cat >/dev/null; }
    statuses=("${PIPESTATUS[@]}")
    ((statuses[0] != 3)) || exit 3
    ((statuses[0] == 0 && statuses[1] == 0)) && place_staged "$1" || exit 1
  )
  status=$?
  problem=${problem%%$'\n'*}
  # This is how tar says that the disk filled up in the middle of a write.
  problem=${problem/Wrote only */No space left on device}
  rm -rf "$staging" "${block_files[@]}"
  return "$status"
}

has_mark() {
  [[ ${muster[workingDirLasts]} && -e $marks.$1 ]]
}

# Usage: leave_mark NAME FILE. The mark has the file's content. Jobs of several users may share the folder of marks.
leave_mark() {
  [[ ${muster[workingDirLasts]} ]] || return 0
  mkdir -m 1777 "${marks%/*}" 2>/dev/null
  cat "$2" >"$marks.$1.$muster_index" && mv "$marks.$1.$muster_index" "$marks.$1"
}

# Whether this pod has dealt with the upload, or an earlier pod of the job has put it in the same folder.
has_upload() {
  [[ -s $upload_state ]] || { has_mark upload && cat "$marks.upload" >"$uploaded_listing" && echo 'done' >"$upload_state"; }
}

# Usage: take_upload first|again. Takes the upload from the CLI or from another pod, unless that is happening already.
# It returns as unpack does.
take_upload() {
  local status=0 policy=refuse
  mkdir "$upload_state.lock" 2>/dev/null || return 3
  # A claim may be mounted below a working directory that does not last, and this job may have changed a file on it.
  [[ ${muster[workingDirLasts]} || $1 == first ]] || policy=keep
  if ! has_upload; then
    : >"$uploaded_listing"
    unpack "$policy" "${muster[uploadPort]:+$upload_file}"
    status=$?
    if ((status == 0)); then
      leave_mark upload "$uploaded_listing"
      echo 'done' >"$upload_state"
    else
      rm -f "$upload_file"
      ((status == 3)) || echo "pod $MUSTER_POD_NAME cannot store the upload: $problem" >"$upload_state"
    fi
  fi
  rmdir "$upload_state.lock"
  return "$status"
}
