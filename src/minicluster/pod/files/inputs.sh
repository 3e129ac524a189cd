#!/bin/bash
# Chooses the working directory, and puts the upload and the spec's `files` there. It runs before the first hook.
# The CLI sends the upload to the lead alone. Every other pod, and a lead that replaces a lost one, asks its peers.
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/unpack.sh"
source "$muster_files/listener.sh"
[[ ! ${muster[uploadPort]} ]] || source "$muster_files/signatures.sh"

# How long a pod waits for an upload that no other pod has.
patience_seconds=600

choose_folder() {
  local folder=${muster[workingDir]} problem
  [[ $folder ]] || { [[ $PWD != / ]] && [[ -w $PWD || ! ${muster[writesFiles]} ]]; } || folder=${muster[base]}/work
  if [[ $folder ]]; then
    problem=$(mkdir -p -- "$folder" 2>&1 && cd -- "$folder" 2>&1) ||
      muster_fail StartFailed "the working directory $folder cannot be made or entered: ${problem##*: }"
    cd -- "$folder" || exit
  fi
  muster_note_work_folder
}

# Usage: ask_peer HOST. offer.sh has the protocol. It leaves the peer's answer in `answer`.
ask_peer() {
  local socket nonce their_nonce signature
  answer=
  [[ $1 ]] && muster_is_listening "$1" "${muster[uploadPort]}" || return 1
  { exec {socket}<>"/dev/tcp/$1/${muster[uploadPort]}"; } 2>/dev/null || return 1
  nonce=$(muster_make_nonce)
  (echo "$nonce" >&"$socket") 2>/dev/null
  IFS=' ' read -r -n 200 -t 30 -u "$socket" answer their_nonce signature
  muster_is_signed "$signature" offer "$nonce" "$answer" "$their_nonce" || answer=
  if [[ $answer == offered ]]; then
    (muster_sign ask "$their_nonce" >&"$socket") 2>/dev/null
    take_upload again <&"$socket"
  fi
  exec {socket}<&-
  [[ $answer ]]
}

# A name that is looked up too early may be cached as missing, so names are tried only after a while.
ask_peers() {
  local lead_ip others=$((${muster[size]} - 1))
  if ((muster_index > 0)); then
    muster_read_lead_ip lead_ip
    ask_peer "$lead_ip" || { ((SECONDS >= 2 && ++tries % 4 == 0)) && ask_peer "${muster[name]}-0.${muster[domain]}"; }
    # While a lead may yet get the upload, it is the one that decides how long to wait.
    [[ $answer == absent ]] || { waiting_since=$SECONDS && return; }
  fi
  ((SECONDS >= next_ask && others > 0)) || return
  next_ask=$((SECONDS + 1 + next_peer / others))
  ask_peer "${muster[name]}-$((next_peer++ % others + 1)).${muster[domain]}"
}

await_upload() {
  local state listener waiting_since=0 tries=0 next_peer=0 next_ask=3 has_said=
  if [[ ${muster[uploadPort]} ]]; then
    muster_listen "${muster[uploadPort]}" offer.sh &>"$muster_dir/offer-errors" &
    listener=$!
  fi
  until has_upload; do
    [[ ! $listener ]] || kill -0 "$listener" 2>/dev/null ||
      muster_fail StartFailed "the pods cannot pass the upload on: $(tail -n 1 "$muster_dir/offer-errors")"
    if [[ -e $upload_state.lock ]]; then waiting_since=$SECONDS; elif [[ $listener ]]; then ask_peers; fi
    if ((SECONDS > waiting_since + patience_seconds)); then
      muster_fail StartFailed "the upload never arrived, or was lost with the pods that had it; to keep files, mount a claim as the working directory"
    elif ((SECONDS > waiting_since + 15)) && [[ ! $has_said ]]; then
      has_said=1
      muster_say "no pod has the upload; waiting $patience_seconds s for \`muster resume ${muster[name]} --upload PATH\`"
    fi
    if ((SECONDS < 10)); then muster_pause 0.05; else muster_pause 0.3; fi
  done
  state=$(<"$upload_state")
  [[ $state == 'done' ]] || muster_fail StartFailed "$state"
}

# Another pod may share the folder, so each file is moved into place whole.
copy_spec_files() {
  local file path draft mode problem
  ! has_mark files || return 0
  for file in "$muster_files"/file.*.path; do
    [[ -e $file ]] || return 0
    IFS= read -r -d '' path <"$file"
    path=./$path file=${file%.path} mode=644
    [[ $(head -c 2 "$file") != '#!' ]] || mode=755
    draft=${path%/*}/.muster-partial-$muster_index
    problem=$({ mkdir -p "${path%/*}" && install -m "$mode" "$file" "$draft" && mv -fT "$draft" "$path"; } 2>&1) ||
      muster_fail StartFailed "${path#./} of spec.files cannot be written in $PWD: ${problem##*: }"
  done
  leave_mark files /dev/null
}

# Describes what the patterns match already, such as the results of an earlier job on the same claim.
note_earlier_files() {
  local patterns
  # shellcheck source=/dev/null
  source "$muster_files/download-patterns"
  list_matches "${patterns[@]}" >"$muster_dir/before" 2>/dev/null
}

[[ ! ${muster[upload]}${muster[keepSeconds]} ]] || has_tar || muster_fail StartFailed "$missing_tar"
choose_folder
[[ ! ${muster[upload]} ]] || await_upload
copy_spec_files
[[ ! ${muster[keepSeconds]} ]] || note_earlier_files
exit 0
