# shellcheck shell=bash
# Asks the server by REST for what its CLI does not tell. It logs in as the CLI does, and trusts the same certificates.

curl_options=()

# Moves `at` into the DER value that begins there, in the array of hexadecimal bytes `der`, and sets `size` to its size.
enter_value() {
  local digits=0
  size=$((16#${der[at + 1]}))
  ((at += 2))
  ((size < 128)) || digits=$((size - 128)) size=0
  while ((digits-- > 0)); do size=$((size * 256 + 16#${der[at++]})); done
}

# Prints curl's pin for the public key of a certificate in base64. curl has no other way to skip only the check of the
# host name, and the image has no openssl.
pin_of() {
  local der at=0 size fields=5 start digest
  read -r -d '' -a der < <(base64 -d <<<"$1" | od -An -v -tx1)
  enter_value
  enter_value
  # The key follows an optional version, the serial number, the algorithm, the issuer, the validity and the subject.
  [[ ${der[at]} != a0 ]] || fields=6
  while ((fields-- >= 0)); do
    start=$at
    enter_value
    ((at += size))
  done
  digest=$(printf %b "$(printf '\\x%s' "${der[@]:start:at-start}")" | sha256sum | sed 's/ .*//; s/../\\x&/g')
  printf 'sha256//%s;' "$(printf %b "$digest" | base64)"
}

# Prints the certificates that the CLI has been told to trust for a Helm release, as PEM.
pinned_certificates() {
  local password=${truststores[0]#*truststore-password=}
  [[ -e /muster/pinned.pem ]] && cat /muster/pinned.pem && return
  password=${password//\\\\/\\} keytool -list -rfc -keystore "$certificates/keystore.p12" -storepass:env password 2>/dev/null
}

prepare_rest() {
  local line text pins=''
  [[ $connection =~ autoconnect-url=([^[:space:]]+) ]] && server_url=${BASH_REMATCH[1]//\\/}
  curl_options=(--silent --show-error --anyauth --globoff --max-time 30 --output /muster/reply --write-out '%{http_code}')
  [[ ! -e $certificates/ca.crt ]] || curl_options+=(--cacert "$certificates/ca.crt")
  if [[ $MUSTER_STYLE == helm && $server_url == https:* ]]; then
    while IFS=$'\r' read -r line; do
      [[ $line != -----END* ]] || pins+=$(pin_of "$text")
      [[ $line == -----* ]] && text='' || text+=$line
    done < <(pinned_certificates)
    pins=${pins:-sha256//none}
    curl_options+=(--insecure --pinnedpubkey "${pins%;}")
  fi
  # Before Infinispan 15, backups were under the name of the cache manager.
  container=container
  ask_server --get backups
  [[ $http_status != 404 ]] || container=cache-managers/default
}

# Usage: ask_server --head|--get PATH
# Sets `http_status`, which is 000 if there was no answer, and `curl_error`. The URL holds the password, so it is sent on
# standard input.
ask_server() {
  ((${#curl_options[@]} > 0)) || prepare_rest
  http_status=$(curl "${curl_options[@]}" "$1" --config - 2>/muster/curl-error <<<"url = \"${server_url%/}/rest/v2/$container/$2\"")
  http_status=${http_status:-000}
  curl_error=$(</muster/curl-error)
}
