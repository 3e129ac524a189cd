# shellcheck shell=bash
# Builds the program that the lead's broker runs, for each mode.

# The batch script is written before the brokerPre hook, which may edit it.
muster_write_batch_file() {
  local file=$PWD/flux-job.batch script=${muster_expanded[batch]//\\\"/\"}
  [[ -w $PWD ]] || file=$viewbase/flux-job.batch
  # A script that the signal to stop ended at once would take its jobs with it. The trap lets the present command finish.
  # It must follow the opening comments, among which Flux looks for directives.
  [[ $script$'\n' =~ ^([[:blank:]]*(#[^$'\n']*)?$'\n')* ]]
  printf '#!/bin/bash\n%s%s\n%s\n' "${BASH_REMATCH[0]}" "trap 'exit 1' ${muster[stopSignal]}" "${script:${#BASH_REMATCH[0]}}" >"$file"
  chmod +x "$file"
  echo "$file" >"$muster_dir/batch-file"
}

# Usage: muster_size_options SIZE. Prints the options that ask Flux for the nodes and tasks of the work.
muster_size_options() {
  if ((${muster[tasks]} == 0)); then
    echo "-N $1"
  elif ((${muster[tasks]} >= $1)); then
    echo "-N $1 -n${muster[tasks]}"
  else
    echo "-n${muster[tasks]}"
  fi
}

# Puts task.sh before the user's program in a plain `flux submit`. It fails, and changes nothing, for any other.
muster_wrap_tasks() {
  local options at name
  [[ ${muster[mode]} == submit && ${muster[wrapTasks]} && ${muster_words[*]:4:2} == "flux submit" && ! ${muster_expanded[prefix]} ]] &&
    muster_find_program options "${muster_words[@]:6}" || return 1
  at=$((6 + options)) name=${muster_words[at]}
  [[ ${muster_words[at + 2]} != "$muster_files/exact.sh" ]] || name=${muster[name]}
  muster_words=("${muster_words[@]:0:6}" "--job-name=${name##*/}" "${muster_words[@]:6:options}"
    /bin/bash -p "$muster_files/task.sh" task "${muster_words[@]:at}")
  ((muster_nodes_at < 0 || ++muster_nodes_at))
}

# Runs the whole program under task.sh. Its tasks are then left to tasks.lua.
muster_wrap_launcher() {
  muster_words=("$BASH" -p "$muster_files/task.sh" launcher "${muster_words[@]}")
  ((muster_nodes_at < 0 || (muster_nodes_at += 4)))
}

# Usage: muster_make_program SIZE
# Leaves the program in muster_words, which is empty for an interactive cluster. If Muster itself put a number of
# nodes among those words, muster_nodes_at is its index, so that a later attempt can lower it. Otherwise it is -1.
muster_make_program() {
  local sizes options
  muster_words=() muster_nodes_at=-1
  [[ ${muster[mode]} == interactive || ! ${command//[[:space:]]/} ]] && return
  sizes=$(muster_size_options "$1")
  options="$sizes${muster_expanded[optionFlags]:+ ${muster_expanded[optionFlags]}}${muster[debug]:+ -vvv}"
  muster_set_for_post flags "$options"

  # The program starts from an ordinary bash, which reads BASH_ENV, since sites load their software that way.
  # If its first word is the user's, that may also be a function that a hook has exported.
  muster_words=("$BASH" -c 'exec "$@"' muster)
  [[ ${muster_expanded[prefix]} || ${muster[mode]} == launcher ]] && muster_words[2]='"$@"'
  muster_split "${muster_expanded[prefix]}"
  if [[ ${muster[mode]} == launcher ]]; then
    muster_split "$command"
    muster_wrap_launcher
    return
  fi
  if [[ ${muster[mode]} == batch* ]]; then
    muster_words+=("$BASH" -p "$muster_files/batch.sh" "${muster_expanded[batchFile]}")
  else
    muster_split "${muster_expanded[submitCommand]}"
    options+=" --quiet --watch"
  fi
  [[ $sizes == -N* ]] && muster_nodes_at=$((${#muster_words[@]} + 1))
  muster_split "$options"
  [[ ${muster[mode]} == batch* ]] || muster_split "$command"
  muster_wrap_tasks || muster_wrap_launcher
}
