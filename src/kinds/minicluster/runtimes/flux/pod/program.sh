# shellcheck shell=bash
# The lead's program, for each mode.

muster_batch_lines() {
  local muster_line muster_number=-1 muster_path
  # shellcheck disable=SC2016
  echo 'failed=0; trap "failed=\$?" ERR'
  while IFS= read -r muster_line || [[ $muster_line ]]; do
    ((++muster_number))
    [[ $muster_line =~ ^[[:space:]]*(#|$) ]] && continue
    muster_expand muster_line "$muster_line" || return
    muster_path=$FLUX_OUTPUT_DIR/job-$muster_number
    printf 'flux submit --flags waitable --error=%q --output=%q %s\n' "$muster_path.err" "$muster_path.out" "$muster_line"
  done <"$muster_files/setting.command"
  # shellcheck disable=SC2016
  printf '%s\n' 'flux queue idle' 'flux jobs -a' 'ids=$(flux jobs -a -c 0 -no {id})' \
    '[[ ! $ids ]] || flux job status $ids || exit' 'exit $failed'
}

muster_prepare_lead() {
  [[ ${muster[mode]} == batch* ]] || return 0
  local muster_body
  if [[ -e $muster_files/script.${muster[position]} ]]; then
    muster_body=$(<"/tmp/custom-entrypoint.sh")
  elif [[ ${muster[mode]} == batchRaw ]]; then
    muster_expand muster_body "${muster[command]}"
  else
    muster_body=$(muster_batch_lines)
  fi || muster_fail HookFailed "command could not be expanded; see the log"
  muster_batch=$PWD/flux-job.batch
  [[ -w $PWD ]] || muster_batch=$viewbase/flux-job.batch
  printf '#!/bin/bash\n%s\n' "${muster_body//\\\"/\"}" >"$muster_batch"
  chmod +x "$muster_batch"
}

# Usage: muster_size_options SIZE
muster_size_options() {
  if ((${muster[tasks]} == 0)); then
    echo "-N $1"
  elif ((${muster[tasks]} >= $1)); then
    echo "-N $1 -n${muster[tasks]}"
  else
    echo "-n${muster[tasks]}"
  fi
}

# Usage: muster_make_program SIZE. Leaves it in muster_words, which is empty for an interactive cluster.
muster_make_program() {
  muster_words=()
  [[ ${muster[mode]} == interactive ]] && return
  if [[ ! ${command//[[:space:]]/} ]]; then
    [[ $muster_is_emptied ]] && muster_fail HookFailed "command is empty once it is expanded"
    return
  fi
  muster_expand_command flags "${muster[optionFlags]}" || muster_fail HookFailed "flux.optionFlags could not be expanded; see the log"
  flags="$(muster_size_options "$1")${flags:+ $flags}${muster[debug]:+ -vvv}"
  muster_add_words commands.prefix "${muster[prefix]}"
  case ${muster[mode]} in
  launcher)
    muster_split "$command"
    ;;
  batch*)
    muster_words+=("$BASH" "$muster_files/batch.sh" "$muster_batch")
    muster_split "$flags"
    ;;
  *)
    muster_add_words flux.submitCommand "${muster[submitCommand]}"
    muster_split "$flags --quiet --watch"
    muster_split "$command"
    ;;
  esac
}
