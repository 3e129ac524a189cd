# shellcheck shell=bash
# Judges the commands whose failure the CLI does not print as an error.

# Usage: reject MESSAGE
# Sets `error`, logs it, and fails.
reject() {
  error=$1
  log_line "muster: $error"
  return 1
}

# Sets `reply` to a word of the script, with any ${...} in it replaced as the CLI replaces it.
expand_word() {
  send_line "echo '=$1'" : && reply=${reply#=}
}

# With `--quiet`, the CLI does not look at the server's answer. So the line is sent without it, and its output is dropped here.
add_to_counter() {
  local quiet=' --quiet(=| +)["'\'']?true["'\'']?'
  [[ $1 =~ $quiet ]] || { send_line "$1" log_line; return; }
  send_line "${1/"${BASH_REMATCH[0]}"/}" hold_line && held=()
  release_lines
  [[ ! $error ]]
}

# The server answers with the counter's earlier value, or under `--quiet` with whether it was the expected one.
compare_and_swap() {
  local index expected='' integer='^(-?)\+?0*([0-9]+)$'
  split_words "$1"
  for index in "${!words[@]}"; do
    [[ ${words[index]} != --expect ]] || expected=${words[index + 1]}
  done
  expand_word "$expected" && [[ $reply =~ $integer ]] && expected=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
  send_line "$1" log_line || return
  if [[ $reply == false ]]; then
    reject "the counter does not hold $expected, so it was not set"
  elif [[ $reply =~ $integer && $reply != "$expected" ]]; then
    reject "the counter holds $reply and not $expected, so it was not set"
  fi
}

# For each schema that was uploaded before a schema that it imports, the position in `script` of its upload.
declare -A incomplete_schemas=()

# The server accepts a broken schema, and reports the error in an ordinary reply. A missing import is judged later,
# because a later line may upload it.
upload_schema() {
  local name=''
  send_line "$1" log_line || return
  [[ $reply =~ \"name\"\ *:\ *\"([^\"]+)\" ]] && name=${BASH_REMATCH[1]}
  [[ $reply =~ \"cause\"\ *:\ *\"(.*)\" ]] || return 0
  error=${BASH_REMATCH[1]}
  [[ $name && $error == @(Import|"One of the imported files")* ]] || return
  incomplete_schemas[$name]=$position
}

# shellcheck disable=SC2329 # send_line calls this function.
add_to_listing() {
  listing+=$1
}

# Fails the upload of each schema that the server still cannot use.
check_schemas() {
  ((${#incomplete_schemas[@]} > 0)) || return 0
  local name number listing='' list_error='' cause='", *"error" *: *\{[^}]*"cause" *: *"(([^"\\]|\\.)*)"'
  [[ $is_running ]] || restart_cli
  send_line "schema ls" add_to_listing || list_error="its imports could not be checked: $error"
  for name in "${!incomplete_schemas[@]}"; do
    [[ $list_error || $listing =~ \""$name"$cause ]] || continue
    reject "the server cannot use the schema $name: ${list_error:-${BASH_REMATCH[1]}}"
    number=${numbers[${incomplete_schemas[$name]}]}
    record_failure "${script[${incomplete_schemas[$name]}]}"
  done
  incomplete_schemas=()
}
