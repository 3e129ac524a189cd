# shellcheck shell=bash
# Flux's launcher. Each pod prepares the same files and runs a broker. The lead's broker runs work.sh.

# These are handed over by variables.sh, and the hooks may have changed them.
declare hosts cfg curvepath brokerOptions

muster_socket=$configroot/run/flux/local

source "$muster_files/links.sh"
source "$muster_files/prepare.sh"
source "$muster_files/submit-options.sh"
source "$muster_files/program.sh"
source "$muster_files/lead.sh"
source "$muster_files/worker.sh"

# Usage: muster_start_broker CONFIG ARGUMENT... Starts a broker in the background, and leaves its id in muster_broker.
muster_start_broker() {
  local muster_words=(flux broker)
  # In every version of flux-start, the first -o passes all that follows it to the broker.
  [[ ${muster[wrap]} ]] && muster_words=(flux start "--wrap=${muster[wrap]}" -o)
  muster_words+=(--config-path "$1")
  muster_split "$brokerOptions"
  muster_words+=("${@:2}")
  muster_say "${muster_words[@]}"
  rm -f "$muster_socket" "$muster_socket"-*
  (
    trap - INT QUIT
    exec "${muster_words[@]}"
  ) <&0 &
  muster_broker=$!
  muster_track_work "$muster_broker"
  [[ ! ${muster[disableSocket]} ]] || muster_link_socket &
}

# Waits for the broker to end, and returns its status.
muster_await_broker() {
  wait "$muster_broker" 2>/dev/null
  local status=$?
  muster_track_work
  return "$status"
}

# Without a local-uri, Flux names its socket after the rank. Everything else looks for it at the usual path.
muster_link_socket() {
  local socket
  while kill -0 "$muster_broker" 2>/dev/null; do
    for socket in "$muster_socket"-*; do [[ -S $socket ]] && ln -sfn "$socket" "$muster_socket" && return; done
    muster_pause 0.1
  done
}
