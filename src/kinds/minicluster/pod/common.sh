# shellcheck shell=bash
# Settings, and the report that becomes the container's termination message.
# Hooks share a shell with these files, and the work inherits their environment. So every name of ours that
# is in scope when either runs starts with "muster".

declare -A muster
for muster_file in "$muster_files"/setting.*; do
  IFS= read -r -d '' "muster[${muster_file##*/setting.}]" <"$muster_file" || :
done

muster_state=${muster[base]}/muster
muster_index=${JOB_COMPLETION_INDEX-0}
muster_lost_code=75

muster_is_lead() {
  [[ $muster_index == 0 && ! ${muster[remote]} ]]
}

muster_say() {
  [[ ${muster[quiet]} ]] || printf 'muster: %s\n' "$*" >&2
}

# As sleep, but with no new process. Pods poll while they start, which is when the node is busiest.
muster_pause() {
  if [[ -p $muster_state/never ]]; then read -r -t "$1" _ <>"$muster_state/never" || :; else sleep "$1"; fi
}

muster_now_ms() {
  local nanoseconds
  nanoseconds=$(date +%s%N)
  # Some versions of date have no %N.
  if [[ $nanoseconds =~ ^[0-9]{19}$ ]]; then echo "${nanoseconds:0:13}"; else echo "${nanoseconds:0:10}000"; fi
}

# Usage: muster_report KEY VALUE...
# The message is rewritten each time, so that it is whole even if the container is killed.
muster_report() {
  local file
  while (($# > 1)); do
    printf '%s\n' "${2//$'\n'/ }" >"$muster_state/report.$1"
    shift 2
  done
  for file in "$muster_state"/report.*; do
    printf '%s=%.600s\n' "${file##*.}" "$(<"$file")"
  done >/dev/termination-log
}

muster_reported() {
  [[ -e $muster_state/report.$1 ]] && echo "$(<"$muster_state/report.$1")"
}

# Usage: muster_fail REASON MESSAGE. Fails the whole MiniCluster.
muster_fail() {
  printf 'muster: %s\n' "$2" >&2
  muster_report reason "$1" message "$2"
  exit 1
}

# Usage: muster_give_up MESSAGE. Asks for a new pod, within backoffLimit.
muster_give_up() {
  muster_say "$1"
  muster_report message "$1"
  exit "$muster_lost_code"
}

# Usage: muster_fact VARIABLE NAME PATTERN
# Reads an annotation of this pod. The operator may never set it, and others can set it to anything.
muster_fact() {
  local value=
  read -r value 2>/dev/null <"${muster[facts]}/$2"
  [[ $value =~ $3 ]] || value=
  printf -v "$1" %s "$value"
}

# The size asked for since the cluster was created, if it was resized. The annotation arrives at once;
# the ConfigMap serves a lead that is replaced while the operator is down.
muster_read_size() {
  muster_fact "$1" size '^[1-9][0-9]{0,4}$'
  [[ ${!1} ]] || read -r "${1?}" 2>/dev/null <"$muster_files/size"
}

muster_read_lead_ip() {
  muster_fact "$1" lead-ip '^([0-9]{1,3}\.){3}[0-9]{1,3}$'
}

muster_is_listening() {
  # shellcheck disable=SC2016
  timeout 2 "$BASH" -c ': <>"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null
}

# Tasks would outlive their broker or proxy, and run beside those of the next attempt.
muster_kill_tree() {
  local file stat parent
  kill -STOP "$1" 2>/dev/null || return 0
  for file in /proc/[0-9]*/stat; do
    read -r stat 2>/dev/null <"$file" || continue
    read -r _ parent _ <<<"${stat##*) }"
    [[ $parent == "$1" ]] && muster_kill_tree "${stat%% *}"
  done
  kill -KILL "$1" 2>/dev/null
}

muster_describe_exit() {
  if (($1 > 128 && $1 < 160)); then echo "was killed by SIG$(kill -l "$1")"; else echo "exited with $1"; fi
}

# Usage: muster_print_time LABEL START_MS
muster_print_time() {
  [[ ${muster[timed]} ]] || return 0
  local ms=$(($(muster_now_ms) - $2))
  if ((ms >= 3600000)); then
    printf 'FLUXTIME %s wall time %d:%02d:%02d\n' "$1" $((ms / 3600000)) $((ms / 60000 % 60)) $((ms / 1000 % 60))
  else
    printf 'FLUXTIME %s wall time %d:%02d.%02d\n' "$1" $((ms / 60000)) $((ms / 1000 % 60)) $((ms / 10 % 100))
  fi
}
