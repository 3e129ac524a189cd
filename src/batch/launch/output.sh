# shellcheck shell=bash
# What leaves the pod: its log and its termination message, both without passwords.

secrets=()
tail=

# Sets `masked`. A very short password is left, since masking it would garble all else and give it away.
mask() {
  local secret
  masked=$1
  for secret in "${secrets[@]}"; do
    ((${#secret} < 3)) || masked=${masked//"$secret"/***}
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
  local rest=$1 word=^\ *\"'([^"]*)'\"\|^\ *\''([^'\'']*)'\'\|^\ *'([^ ]+)'
  words=()
  rest=${rest//[$'\t\r']/ }
  while [[ $rest =~ ^\ *(--[a-z-]+)=(.*) ]] && words+=("${BASH_REMATCH[1]}") && rest=${BASH_REMATCH[2]}; [[ $rest =~ $word ]]; do
    words+=("${BASH_REMATCH[1]}${BASH_REMATCH[2]}${BASH_REMATCH[3]}")
    rest=${rest:${#BASH_REMATCH[0]}}
  done
}

# Notes the passwords that a line of the script has in its options or in a URL.
learn_secrets() {
  local index line=${1:0:4096} login='://[^/:@ ]+:([^/@ ]+)@'
  [[ $line =~ $login ]] && secrets+=("${BASH_REMATCH[1]}")
  [[ $line == *password* || $line =~ ^\ *(user|connect|credentials|migrate)\  ]] || return 0
  split_words "$line"
  for index in "${!words[@]}"; do
    case ${words[0]}:${words[index]} in
    *:--*password | user:-p | connect:-[psw] | credentials:-[pc] | credentials:--credential) secrets+=("${words[index + 1]}") ;;
    esac
  done
}
