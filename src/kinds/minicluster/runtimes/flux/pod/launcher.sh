# shellcheck shell=bash
# Flux's files and options, the same on every rank.
source "$muster_files/links.sh"
source "$muster_files/program.sh"
source "$muster_files/lead.sh"
source "$muster_files/worker.sh"

# Every host is described as this one is, or as its limits say.
muster_encode_resources() {
  local cores=${muster[cores]}
  if [[ ! $cores && ! ${muster[gpus]} ]]; then
    flux R encode --hosts="$hosts" --local
    return
  fi
  [[ $cores ]] || cores=$(flux R encode --local | flux R decode --count=core)
  local options=(--hosts="$hosts" --cores="$(muster_first_ids "$cores")")
  [[ ${muster[gpus]} ]] && options+=(--gpus="$(muster_first_ids "${muster[gpus]}")")
  flux R encode "${options[@]}"
}

muster_first_ids() {
  if (($1 > 1)); then echo "0-$(($1 - 1))"; else echo 0; fi
}

# Under a CPU limit the core numbers are only counts. Binding to them would put the pods of one node
# on the same few cores.
muster_unbind_tasks() {
  mkdir -p "$muster_state/shell"
  echo 'if shell.options["cpu-affinity"] == nil then shell.options["cpu-affinity"] = "off" end' \
    >"$muster_state/shell/unbound.lua"
  export FLUX_SHELL_RC_PATH=${FLUX_SHELL_RC_PATH:+$FLUX_SHELL_RC_PATH:}$muster_state/shell
}

muster_broker_options() {
  local options=(
    "-Scron.directory=$configroot/etc/flux/system/cron.d" "-Srundir=$configroot/run/flux" "-Sstatedir=$STATE_DIR"
    "-Stbon.topo=${muster[topology]}" "-Sbroker.quorum=${muster[quorum]}"
    "-Slog-stderr-level=${muster[logLevel]}" -Slog-stderr-mode=local
  )
  [[ ${muster[disableSocket]} ]] || options+=("-Slocal-uri=local://$muster_socket")
  [[ ${muster[connectTimeout]} ]] && options+=("-Stbon.connect_timeout=${muster[connectTimeout]}")
  [[ ${muster[zeromq]} ]] && options+=(-Stbon.zmqdebug=1)
  # On the node's network the pod has the node's name, by which Flux would not find its rank.
  [[ $HOSTNAME == "${muster[name]}-$muster_index" ]] || options+=("-Shostname=${muster[name]}-$muster_index")
  local IFS=' '
  echo "${options[*]}"
}

# Workers know the lead only by its pod's address, so brokers cannot keep to an interface that lacks it.
muster_check_binding() {
  local text address
  [[ ${muster[interface]} && ${muster[leadAddress]} ]] || return 0
  address=$(flux python -c 'import fcntl, socket, sys
print(socket.inet_ntoa(fcntl.ioctl(socket.socket(), 0x8915, sys.argv[1].encode().ljust(256, b"\0"))[20:24]))' "${muster[interface]}" 2>/dev/null)
  [[ $address == "$MUSTER_POD_IP" ]] && return
  muster_say "${muster[interface]} does not have the pod's address, so the broker listens on every interface"
  text=$(<"$cfg/broker.toml")
  echo "${text/\/${muster[interface]}:%p//*:%p}" >"$cfg/broker.toml"
}

muster_prepare() {
  if ! command -v flux >/dev/null; then
    muster_fail StartFailed "the image has no flux on its PATH; use a view (flux.container.image), an image with Flux, or runtime: mpich"
  fi
  local system=$configroot/etc/flux/system problem
  cfg=$configroot/etc/flux/config curvepath=$configroot/curve/curve.cert
  export STATE_DIR=$configroot/var/lib/flux FLUX_OUTPUT_DIR=${muster[logs]}
  mkdir -p "$cfg" "$system/cron.d" "$configroot/curve" "$configroot/run/flux" "$STATE_DIR" &&
    { [[ ${muster[view]} ]] || muster_link_layouts; } &&
    (umask 077 && cat "$muster_files/curve.cert" >"$curvepath") &&
    cat "$muster_files/broker.toml" >"$cfg/broker.toml" &&
    echo "$hosts" >"$system/hostlist" || problem=1
  [[ $problem ]] && muster_fail StartFailed "Flux's files could not be written under $viewbase; see the log"
  mkdir -p "$FLUX_OUTPUT_DIR" 2>/dev/null
  if ! problem=$(muster_encode_resources 2>&1 >"$system/R"); then
    muster_fail StartFailed "Flux cannot run in this image: $problem"
  fi
  muster_check_binding
  [[ ${muster[cores]} ]] && muster_unbind_tasks
  if [[ ${muster[view]} && ! ${muster[simple]} ]]; then export FLUX_RC_EXTRA=$viewroot/etc/flux/rc1.d; fi
  muster_write_helper_files
  brokerOptions=$(muster_broker_options)
}

# Usage: muster_start_broker CONFIG ARGUMENT... Leaves the process id in muster_broker.
muster_start_broker() {
  local muster_words=(flux broker)
  # The first -o passes all that follows to the broker, in every version of flux-start.
  [[ ${muster[wrap]} ]] && muster_words=(flux start "--wrap=${muster[wrap]}" -o)
  muster_words+=(--config-path "$1")
  muster_split "$brokerOptions"
  muster_words+=("${@:2}")
  muster_say "${muster_words[@]}"
  rm -f "$muster_socket" "$muster_socket"-*
  (
    trap - INT QUIT
    exec "${muster_words[@]}"
  ) <&0 {muster_out}>&- {muster_err}>&- &
  muster_broker=$!
  [[ ! ${muster[disableSocket]} ]] || muster_link_socket &
}

# Left to itself, Flux names its socket after the rank. Everything else looks for it at the usual path.
muster_link_socket() {
  local socket
  while kill -0 "$muster_broker" 2>/dev/null; do
    for socket in "$muster_socket"-*; do [[ -S $socket ]] && ln -sfn "$socket" "$muster_socket" && return; done
    muster_pause 0.1
  done
}
