# shellcheck shell=bash
# Writes Flux's files into the shared volume, before the pre hook, which may replace any of them.

muster_prepare() {
  if ! command -v flux >/dev/null; then
    muster_fail StartFailed "the image has no flux on its PATH; use a view (flux.container.image), an image with Flux, or runtime: mpich"
  fi
  muster_is_lead && muster_check_version
  local system=$configroot/etc/flux/system problem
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
  muster_write_helper_files
}

# Older versions do not read the number of brokers to wait for as Muster writes it.
muster_check_version() {
  [[ $(flux version 2>/dev/null) =~ ^commands:[[:space:]]+(0\.([0-9]+)[^[:space:]]*) ]] && ((BASH_REMATCH[2] < 51)) || return 0
  muster_fail StartFailed "flux-core ${BASH_REMATCH[1]} is too old; use an image or a view with 0.51 or later"
}

# Prints the resource set. Every host is described as having this one's hardware, or what the container's limits say.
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

# Usage: muster_first_ids COUNT. Prints that many ids from 0, as a Flux idset.
muster_first_ids() {
  if (($1 > 1)); then echo "0-$(($1 - 1))"; else echo 0; fi
}

# Workers know the lead only by its pod's address. If network.interface lacks that address, the broker must listen
# on every interface instead.
muster_check_binding() {
  local text address
  [[ ${muster[interface]} && ${muster[leadAddress]} ]] || return 0
  # 0x8915 is SIOCGIFADDR, which reads an interface's address.
  address=$(flux python -c 'import fcntl, socket, sys
print(socket.inet_ntoa(fcntl.ioctl(socket.socket(), 0x8915, sys.argv[1].encode().ljust(256, b"\0"))[20:24]))' "${muster[interface]}" 2>/dev/null)
  [[ $address == "$MUSTER_POD_IP" ]] && return
  muster_say "${muster[interface]} does not have the pod's address, so the broker listens on every interface"
  text=$(<"$cfg/broker.toml")
  echo "${text/\/${muster[interface]}:%p//*:%p}" >"$cfg/broker.toml"
}

muster_print_view_exports() {
  local file
  printf 'export PATH=%q\n' "$PATH"
  [[ ! $PYTHONPATH ]] || printf 'export PYTHONPATH=%q\n' "$PYTHONPATH"
  [[ ! $FLUX_SHELL_RC_PATH ]] || printf 'export FLUX_SHELL_RC_PATH=%q\n' "$FLUX_SHELL_RC_PATH"
  printf 'export LD_LIBRARY_PATH=%q\n' "${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$viewbase/view/lib"
  printf 'export fluxsocket=%q\n' "local://$muster_socket"
  for file in "$muster_files"/export.*; do
    [[ ! -e $file ]] || printf 'export %s=%q\n' "${file##*/export.}" "${muster_expanded[${file##*/}]}"
  done
}

# Usage: muster_write_helper_file NAME LINE... The file is moved into place, so that a reader never sees half of it.
muster_write_helper_file() {
  local draft=$viewbase/.$1.$RANDOM$RANDOM
  printf '%s\n' '#!/bin/bash' "${@:2}" >"$draft" && chmod 755 "$draft" && mv -f "$draft" "$viewbase/$1"
}

# Writes the scripts with which users of the Flux Operator reach the instance from `kubectl exec` or a sidecar.
muster_write_helper_files() {
  # shellcheck disable=SC2016
  muster_write_helper_file flux-connect.sh ". $viewbase/flux-view.sh" 'flux proxy "$fluxsocket" "${@:-bash}"'
  muster_write_helper_file load-fluxion.sh 'flux module remove sched-simple' 'flux module load sched-fluxion-resource' \
    'flux module load sched-fluxion-qmanager'
  muster_write_helper_file flux-view.sh "$(muster_print_view_exports)"
}
