# shellcheck shell=bash
# Writes the CLI's properties file from the mounted Secrets. Nothing from a Secret goes on a command line,
# where cli.sh would evaluate it.

credentials=/etc/security/admin
certificates=/etc/security/tls
properties=/muster/cli.properties
cli_options=()
# The truststore properties to try, in order, until the CLI connects.
truststores=("")

require_key() {
  [[ -e $credentials/$1 ]] || finish 1 StartFailed "the Secret $MUSTER_SECRET has no key $1"
}

# Sets `encoded` to the percent-encoded form of $1.
url_encode() {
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
  url_encode "$1"
  user=$encoded
  url_encode "$2"
  add_secret "$2" "$encoded"
  connection="autoconnect-url=${MUSTER_URL%%://*}://${1:+$user:$encoded@}${MUSTER_URL#*://}"
}

# Logs in with the properties that the Infinispan operator keeps in its admin Secret.
use_operator_login() {
  require_key cli.properties
  connection=$(<"$credentials/cli.properties")
  collect_secrets "$connection"
  [[ ! -e $credentials/password ]] || add_secret "$(<"$credentials/password")"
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

# Trusts only the Helm release's own certificate. No other certificate can match it, so the host name is not
# checked. The arguments are the passwords to try on a keystore.
pin_certificate() {
  local pem password end='-----END CERTIFICATE-----'
  if [[ -e $certificates/tls.crt ]]; then
    pem=$(<"$certificates/tls.crt")
    printf '%s\n' "${pem%%"$end"*}$end" >/muster/pinned.pem
    truststores=("truststore=/muster/pinned.pem")
  elif [[ -e $certificates/keystore.p12 ]]; then
    truststores=()
    for password in "$@" ""; do
      truststores+=("truststore=$certificates/keystore.p12"$'\n'"truststore-password=${password//\\/\\\\}")
    done
  else
    finish 1 StartFailed "the release uses TLS, but its endpoint Secret has neither tls.crt nor keystore.p12; use spec.server"
  fi
  cli_options=(--hostname-verifier '.*')
  JAVA_TOOL_OPTIONS+=" -Djdk.internal.httpclient.disableHostnameVerification=true"
}

# Logs in to a Helm release. The Secret's key `username` is a user for metrics only, so the real users are
# read from the commands in `identities-batch` that create them.
use_helm_login() {
  local line name password groups file admin=() other=() stored=()
  require_key identities-batch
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
  add_secret "${stored[@]}"
  [[ ${admin[0]} ]] || admin=("${other[@]}")
  log_in_as "${admin[0]}" "${admin[1]}"
  [[ $MUSTER_URL != https:* ]] || pin_certificate "${stored[@]}"
}

# Logs in to a `spec.server` with the keys `username` and `password`. A Secret with only `ca.crt` means no
# login.
use_secret_login() {
  if [[ $MUSTER_SECRET && (-e $credentials/username || ! -e $certificates/ca.crt) ]]; then
    require_key username
    require_key password
    log_in_as "$(<"$credentials/username")" "$(<"$credentials/password")"
  else
    log_in_as "" ""
  fi
  [[ ! -e $certificates/ca.crt ]] || truststores=("truststore=$certificates/ca.crt")
}

prepare_connection() {
  case $MUSTER_STYLE in
  operator) use_operator_login ;;
  helm) use_helm_login ;;
  *) use_secret_login ;;
  esac
}

# Usage: write_properties TRUSTSTORE_PROPERTIES
write_properties() {
  printf '%s\n' "$connection" "$1" >"$properties"
}
