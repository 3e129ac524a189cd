# shellcheck shell=bash
# Follows backups and restores to their end. The server only accepts these commands, and does the work later. The CLI
# does not wait for a backup at all, and gives up on a restore after ten seconds.

# Only the server that does the work knows of it, so behind a Service many answers may come from the others.
patience=60

# Usage: follow_task backup|restore NAME [MAY_BE_MISSING]
# Waits until the server has ended that work. If it failed, this sets `error` and fails.
follow_task() {
  local misses=0 polls=0 path
  url_encode "$2"
  path=$1s/$encoded
  while ((misses++ < patience)); do
    ask_server --head "$path"
    case $http_status in
    200 | 201) log_line "muster: the $1 $2 is complete" && return ;;
    202) misses=0 ;;
    404) [[ ! $3 ]] || ((misses < patience / 4)) || reject "the server has no $1 $2" || return ;;
    500)
      error="the server failed the $1 $2"
      [[ $1 == backup ]] && ask_server --get "$path" && [[ $http_status == 500 ]] && error+=": $(head -c 300 /muster/reply)"
      reject "$error; its log has the cause"
      return
      ;;
    esac
    [[ $curl_error != *"command not found"* ]] || break
    sleep "$((polls++ < 10 ? 0 : 1)).2" &
    wait $!
  done
  finish 1 OutcomeUnknown "line $number: the end of the $1 $2 was not seen: ${curl_error:-the server answers HTTP $http_status}"
}

create_backup() {
  send_line "$1" log_line || return
  [[ ! $reply =~ Creating\ backup\ \'(.*)\' ]] || follow_task backup "${BASH_REMATCH[1]}"
}

# With `--no-content`, the CLI does not look at the server's answer.
await_backup() {
  send_line "$1" log_line || return
  [[ ! $reply =~ ^Downloading\ backup\ (.*) ]] || follow_task backup "${BASH_REMATCH[1]}" 1
}

restore_backup() {
  local line=$1 index name='' began=$SECONDS is_new=''
  split_words "$line"
  for index in "${!words[@]}"; do
    [[ ${words[index]} != @(-n|--name) ]] || name=${words[index + 1]}
  done
  if [[ $name ]]; then
    expand_word "$name" && name=$reply
  else
    name=muster-$RANDOM$RANDOM$RANDOM
    line=${line/restore/restore --name=$name}
  fi
  url_encode "$name"
  ask_server --head "restores/$encoded"
  [[ $http_status == @(20?|500) ]] || is_new=1
  # The output is held back, since the CLI's own time-out is no error.
  if send_line "$line" hold_line; then
    release_lines
    [[ $reply != Usage:* ]] || return 0
  elif ((SECONDS - began < 10)) || [[ ! $is_new ]]; then
    release_lines
    ask_server --head "restores/$encoded"
    [[ $is_new && $http_status == 500 ]] || return 1
  fi
  held=()
  follow_task restore "$name"
}
