# shellcheck shell=bash
# Turns the mounted Secrets into the CLI's properties. No text of theirs reaches a command line, where
# cli.sh would evaluate it.

credentials=/etc/security/admin
certificates=/etc/security/tls
properties=/muster/cli.properties
cli_options=()
# The lines of properties to try in turn, for trusting the server.
trusts=("")

need_key() {
  [[ -e $credentials/$1 ]] || finish 1 StartFailed "the Secret $MUSTER_SECRET has no key $1"
}

# Sets `encoded`, as a form would.
encode() {
  local index byte
  encoded=
  for ((index = 0; index < ${#1}; index++)); do
    byte=${1:index:1}
    [[ $byte == [A-Za-z0-9._-] ]] || printf -v byte '%%%02X' $(($(printf %d "'$byte") & 255))
    encoded+=$byte
  done
}

log_in_as() {
  local user
  encode "$1"
  user=$encoded
  encode "$2"
  keep_secret "$2" "$encoded"
  connection="autoconnect-url=${MUSTER_URL%%://*}://${1:+$user:$encoded@}${MUSTER_URL#*://}"
}

from_operator() {
  need_key cli.properties
  connection=$(<"$credentials/cli.properties")
  learn_secrets "$connection"
  [[ ! -e $credentials/password ]] || keep_secret "$(<"$credentials/password")"
}

# Sets `name`, `password`, `groups` and `file` from the words of a command that creates a user or a credential.
read_identity() {
  local index
  name='' password='' groups='' file=''
  for ((index = 2; index < ${#words[@]}; index++)); do
    case ${words[0]}:${words[index]} in
    user:-p | user:--password | credentials:-c | credentials:--credential) password=${words[++index]} ;;
    user:-g | user:--groups) groups=${words[++index]} ;;
    user:-f | user:--users-file) file=${words[++index]} ;;
    user:-u | user:--username) name=${words[++index]} ;;
    *:--plain-text) ;;
    *:-*) ((++index)) ;;
    *) name=${words[index]} ;;
    esac
  done
}

# The release's own certificate is pinned. Nothing else can match it, so the name on it does not matter.
pin_certificate() {
  local pem password end='-----END CERTIFICATE-----'
  if [[ -e $certificates/tls.crt ]]; then
    pem=$(<"$certificates/tls.crt")
    printf '%s\n' "${pem%%"$end"*}$end" >/muster/pinned.pem
    trusts=("truststore=/muster/pinned.pem")
  elif [[ -e $certificates/keystore.p12 ]]; then
    trusts=()
    for password in "$@" ""; do
      trusts+=("truststore=$certificates/keystore.p12"$'\n'"truststore-password=${password//\\/\\\\}")
    done
  else
    finish 1 StartFailed "the release uses TLS, but its endpoint Secret has neither tls.crt nor keystore.p12; use spec.server"
  fi
  cli_options=(--hostname-verifier '.*')
  JAVA_TOOL_OPTIONS+=" -Djdk.internal.httpclient.disableHostnameVerification=true"
}

# The key `username` is for metrics alone. The real users are in the commands that create them.
from_release() {
  local line name password groups file admin=() other=() stored=()
  need_key identities-batch
  while IFS= read -r line || [[ $line ]]; do
    split_words "$line"
    read_identity
    case "${words[*]:0:2}" in
    "credentials add") stored+=("$password") ;;
    "user create")
      [[ ! $file && ! ${other[0]} ]] && other=("$name" "$password")
      [[ ! $file && ! ${admin[0]} && ,$groups, == *,admin,* ]] && admin=("$name" "$password")
      ;;
    esac
  done <"$credentials/identities-batch"
  keep_secret "${stored[@]}"
  [[ ${admin[0]} ]] || admin=("${other[@]}")
  log_in_as "${admin[0]}" "${admin[1]}"
  [[ $MUSTER_URL != https:* ]] || pin_certificate "${stored[@]}"
}

from_keys() {
  if [[ $MUSTER_SECRET && (-e $credentials/username || ! -e $certificates/ca.crt) ]]; then
    need_key username
    need_key password
    log_in_as "$(<"$credentials/username")" "$(<"$credentials/password")"
  else
    log_in_as "" ""
  fi
  [[ ! -e $certificates/ca.crt ]] || trusts=("truststore=$certificates/ca.crt")
}

prepare_connection() {
  case $MUSTER_STYLE in
  operator) from_operator ;;
  helm) from_release ;;
  *) from_keys ;;
  esac
}

# Usage: write_properties TRUST
write_properties() {
  printf '%s\n' "$connection" "$1" >"$properties"
}
