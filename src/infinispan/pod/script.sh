# shellcheck shell=bash
# Reads the user's script, and refuses it if a line would seem to succeed without doing what its author meant.

# The script's commands, and for each the number of the line that it comes from.
script=()
numbers=()

# These commands write the files of the installation that the CLI belongs to, and never reach the server.
local_command='^ *(user +(create|add|remove|rm|password|groups|encrypt-all)|credentials +(add|remove|rm)|patch +(install|rollback)|install)( |$)'
download_command='^ *(backup +get|server +report)( |$)'

# Usage: read_script FILE [LINE_NUMBER DEPTH]
# Adds a file's commands to `script`. A `run` is replaced with the commands of its files, so that each is judged too.
read_script() {
  local text file count=0 depth=${3:-0}
  while IFS= read -r text || [[ $text ]]; do
    ((++count > 1)) || text=${text#$'\xef\xbb\xbf'}
    [[ ${text: -1} == $'\r' ]] && text=${text:0:-1}
    collect_secrets "$text"
    [[ $text == \#* || $text != *[![:space:]]* ]] && continue
    if ((depth < 4)) && runs_plain_files "$text"; then
      for file in "${words[@]:1}"; do read_script "$file" "${2:-$count}" $((depth + 1)); done
    else
      script+=("$text") numbers+=("${2:-$count}")
    fi
  done <"$1"
}

# Whether a line is a `run` of files that exist already. If so, `words` has its words.
runs_plain_files() {
  local file
  [[ $1 =~ ^\ *run\ +[^\ ] ]] || return
  split_words "$1"
  for file in "${words[@]:1}"; do [[ -f $file && -r $file ]] || return; done
}

is_in_environment() {
  local entry
  for entry in "${MUSTER_ENVIRONMENT[@]}"; do [[ $entry != "$1="* ]] || return 0; done
  return 1
}

# The CLI leaves a reference that it cannot resolve as it is written. A reference may have a default after a colon, and a
# second name after a comma. A name without `env.` is a property of the JVM, or else part of the user's data.
has_set_variables() {
  local rest=$1 key first second reference='\$\{([^}]*)\}(.*)'
  while [[ $rest == *\$\{* && $rest =~ $reference ]]; do
    key=${BASH_REMATCH[1]} rest=${BASH_REMATCH[2]}
    first=${key%%,*} second=${key#*,}
    if [[ $key != *:* && $first == env.* && $second == env.* ]]; then
      is_in_environment "${first#env.}" || is_in_environment "${second#env.}" ||
        error="the variable ${first#env.} is not set; add it to env, or give a default as in \${$key:DEFAULT}"
    elif is_in_environment "$key"; then
      error="the CLI would not replace \${$key}; write \${env.$key}"
    fi
  done
  [[ ! $error ]]
}

# Whether one of the paths is on a volume that outlasts the pod.
is_on_volume() {
  local path volume
  while IFS= read -r volume; do
    for path; do [[ ! $volume || $path/ != "${volume%/}"/* ]] || return 0; done
  done <<<"$MUSTER_VOLUMES"
  return 1
}

# Whether what a line writes outlasts the pod.
has_lasting_effect() {
  if [[ $1 =~ $local_command ]]; then
    split_words "$1"
    is_on_volume "${words[@]}" ||
      error="this command changes files in the Batch's own pod, and not the server; change the server's configuration, or name a path on a claim"
  elif [[ $1 =~ $download_command && $1 != *--no-content* ]]; then
    # A script that copies one server to another needs the file only until it has restored it.
    is_on_volume "$PWD" || [[ ${script[*]} =~ backup\ +restore ]] ||
      error="the file would be saved in $PWD, and go with the pod; set workingDir to the path of a claim"
    [[ $error || -w . ]] || error="the user $UID cannot write to $PWD; set fsGroup, or another workingDir"
  fi
  [[ ! $error ]]
}

# Sets `masked` to the number and the text of a line, followed by `error`.
describe_failure() {
  mask "$2"
  local shown=${masked:0:200}
  mask "$error"
  masked="line $1 ($shown): ${masked:0:700}"
}

# Logs every line that is refused, and ends the container if there is one.
check_script() {
  local index first=''
  for index in "${!script[@]}"; do
    error=''
    [[ ${script[index]} =~ \ (-h|--help)\ *$ ]] && continue
    has_set_variables "${script[index]}" && has_lasting_effect "${script[index]}" && continue
    describe_failure "${numbers[index]}" "${script[index]}"
    first=${first:-$masked}
    log_line "muster: $masked"
  done
  [[ ! $first ]] || finish 1 StartFailed "no line has run; $first"
}
