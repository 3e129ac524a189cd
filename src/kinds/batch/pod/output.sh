# shellcheck shell=bash
# What leaves the pod: its log and its termination message, both without passwords.

secrets=()
tail=

# The longest come first, since one may contain another. A very short password is left, since masking it
# would garble all else and give it away.
keep_secret() {
  local secret index
  for secret; do
    ((${#secret} >= 3)) || continue
    for ((index = 0; ${#secrets[index]} > ${#secret}; index++)); do :; done
    [[ ${secrets[index]} == "$secret" ]] || secrets=("${secrets[@]:0:index}" "$secret" "${secrets[@]:index}")
  done
}

# Sets `masked`.
mask() {
  local secret
  masked=$1
  for secret in "${secrets[@]}"; do
    masked=${masked//"$secret"/***}
  done
}

say() {
  mask "$1"
  printf '%s\n' "$masked"
  tail+=$masked$'\n'
  ((${#tail} <= 6000)) || tail=${tail: -3000}
}

# Usage: finish CODE REASON MESSAGE. A termination message holds 4096 bytes.
finish() {
  ((${#tail} <= 3000)) || tail=${tail: -3000}
  mask "${3//$'\n'/ }"
  printf '%s\n%s\n%s' "$2" "${masked:0:1000}" "$tail" >/dev/termination-log
  (($1 == 0)) || printf 'muster: %s\n' "${masked:0:1000}"
  exit "$1"
}

# Sets `words` to those of a CLI line, without their quotes.
split_words() {
  local rest=$1 word="^ *\"([^\"]*)\"|^ *'([^']*)'|^ *([^ ]+)"
  words=()
  rest=${rest//[$'\t\r']/ }
  while [[ $rest =~ ^\ *(--[a-z-]+)=(.*) ]] && words+=("${BASH_REMATCH[1]}") && rest=${BASH_REMATCH[2]}; [[ $rest =~ $word ]]; do
    words+=("${BASH_REMATCH[1]}${BASH_REMATCH[2]}${BASH_REMATCH[3]}")
    rest=${rest:${#BASH_REMATCH[0]}}
  done
}

# Notes the passwords that a line of the script has in its options or in URLs.
learn_secrets() {
  local index option line=${1:0:4096} login='://[^/:@ ]+:([^/ ]+)@(.*)'
  local rest=$line
  while [[ $rest =~ $login ]]; do
    rest=${BASH_REMATCH[2]}
    keep_secret "${BASH_REMATCH[1]}"
  done
  [[ $line == *password* || $line =~ ^[[:space:]]*(user|connect|credentials|migrate)[[:space:]] ]] || return 0
  split_words "$line"
  for index in "${!words[@]}"; do
    option=${words[index]}
    case ${words[0]}:$option in
    *:--*password | user:-p | connect:-[psw] | credentials:-[pc] | credentials:--credential) keep_secret "${words[index + 1]}" ;;
    user:-p?* | connect:-[psw]?* | credentials:-[pc]?*) option=${option:2} && keep_secret "${option#=}" ;;
    esac
  done
}
