# shellcheck shell=bash
# Writes the pod's log and its termination message, and masks passwords in both.

secrets=()
tail=

# Adds passwords to the list to mask. The list is kept longest first, because one password may contain
# another. A password under three characters is not masked: that would garble the output and so reveal the
# password.
add_secret() {
  local secret index
  for secret; do
    ((${#secret} >= 3)) || continue
    for ((index = 0; ${#secrets[index]} > ${#secret}; index++)); do :; done
    [[ ${secrets[index]} == "$secret" ]] || secrets=("${secrets[@]:0:index}" "$secret" "${secrets[@]:index}")
  done
}

# Sets `masked` to $1 with each known password replaced by ***.
mask() {
  local secret
  masked=$1
  for secret in "${secrets[@]}"; do
    masked=${masked//"$secret"/***}
  done
}

# Prints a masked line, and keeps the end of the output in `tail` for the termination message.
log_line() {
  mask "$1"
  printf '%s\n' "$masked"
  tail+=$masked$'\n'
  ((${#tail} <= 6000)) || tail=${tail: -3000}
}

# The lines that wait until it is known whether they belong in the log.
held=()

# shellcheck disable=SC2329 # send_line calls this function.
hold_line() {
  held+=("$1")
}

release_lines() {
  local line
  for line in "${held[@]}"; do log_line "$line"; done
  held=()
}

# Usage: finish CODE REASON MESSAGE
# Writes the termination message, which Kubernetes limits to 4096 bytes, and exits.
finish() {
  ((${#tail} <= 3000)) || tail=${tail: -3000}
  mask "${3//$'\n'/ }"
  printf '%s\n%s\n%s' "$2" "${masked:0:1000}" "$tail" >/dev/termination-log
  (($1 == 0)) || printf 'muster: %s\n' "${masked:0:1000}"
  exit "$1"
}

# Sets the array `words` to the words of a CLI line, without their quotes. An option and its value are two words.
split_words() {
  local rest=$1 word="^ *\"([^\"]*)\"|^ *'([^']*)'|^ *([^ ]+)"
  local option="^ *(--[a-z-]+)=|^ *(-[a-z])=?([\"'])"
  words=()
  rest=${rest//[$'\t\r']/ }
  while :; do
    if [[ $rest =~ $option ]]; then
      words+=("${BASH_REMATCH[1]}${BASH_REMATCH[2]}")
      rest=${BASH_REMATCH[3]}${rest:${#BASH_REMATCH[0]}}
    fi
    [[ $rest =~ $word ]] || break
    words+=("${BASH_REMATCH[1]}${BASH_REMATCH[2]}${BASH_REMATCH[3]}")
    rest=${rest:${#BASH_REMATCH[0]}}
  done
}

# Finds the passwords in the options and URLs of a CLI line, and adds them to the list to mask.
collect_secrets() {
  local index option line=${1:0:4096} login='://[^/:@ ]+:([^/ ]+)@(.*)'
  local rest=$line
  while [[ $rest =~ $login ]]; do
    rest=${BASH_REMATCH[2]}
    add_secret "${BASH_REMATCH[1]}"
  done
  [[ $line == *password* || $line =~ ^[[:space:]]*(user|connect|credentials|migrate)[[:space:]] ]] || return 0
  split_words "$line"
  for index in "${!words[@]}"; do
    option=${words[index]}
    case ${words[0]}:$option in
    *:--*password | user:-p | connect:-[psw] | credentials:-[pc] | credentials:--credential) add_secret "${words[index + 1]}" ;;
    user:-p?* | connect:-[psw]?* | credentials:-[pc]?*) option=${option:2} && add_secret "${option#=}" ;;
    esac
  done
}
