# shellcheck shell=bash
# Every in-pod script sources this file first. It reads the settings, and defines what all of them use.
# The user's hooks share a shell with some of these scripts, and the work inherits the environment of others.
# So every name of ours that is in scope when either runs starts with "muster".

# Our scripts are started with `bash -p`, which ignores the functions and options that a hook has exported.
# That only matters at start-up, and the tasks must not inherit the option.
set +p

# The settings are defined in settings.ts, and in each runtime's folder.
declare -A muster
for muster_file in "$muster_files"/setting.*; do
  IFS= read -r -d '' "muster[${muster_file##*/setting.}]" <"$muster_file" || :
done
# The folder through which the processes of one pod talk to each other.
muster_dir=${muster[base]}/muster
muster_index=${JOB_COMPLETION_INDEX-0}

source "$muster_files/states.sh"
source "$muster_files/report.sh"
source "$muster_files/frames.sh"
source "$muster_files/memory.sh"
source "$muster_files/processes.sh"
source "$muster_files/stop.sh"

muster_is_lead() {
  [[ $muster_index == 0 && ! ${muster[remote]} ]]
}

# Fails if these scripts are not meant for this pod. A pod refers to its ConfigMap by name, so the pod of a deleted
# MiniCluster may start late and find the ConfigMap of the next. The operator also erases the owner when the work ends.
muster_check_owner() {
  [[ ! $MUSTER_OWNER || ${muster[owner]} == "$MUSTER_OWNER" ]] && return
  echo "muster: the work has ended, or the entrypoint belongs to a later MiniCluster of this name" >&2
  return 1
}

# Records the present directory as the one in which the work runs.
muster_note_work_folder() {
  builtin printf %s "$PWD" >"$muster_dir/work-folder"
}

muster_enter_work_folder() {
  local muster_folder
  [[ -s $muster_dir/work-folder ]] || return 0
  IFS= read -r -d '' muster_folder <"$muster_dir/work-folder"
  cd -- "$muster_folder" || return
}

muster_say() {
  [[ ${muster[quiet]} ]] || printf 'muster: %s\n' "$*" >&2
}

# Sleeps without starting a process, by reading from a pipe that nobody writes to. Pods poll while they start,
# which is when the node is busiest. A sidecar that runs as another user may not be able to open the pipe.
muster_pause() {
  if [[ -p $muster_dir/never ]] && { read -r -t "$1" _ <>"$muster_dir/never" || (($? > 128)); } 2>/dev/null; then return; fi
  sleep "$1"
}

# Usage: muster_pause_before_next_try BEGAN. BEGAN is the value of $SECONDS at which a worker began to look for the lead.
# The more workers there are, the less often each one tries, since each try may be a query to DNS.
muster_pause_before_next_try() {
  if ((SECONDS - $1 < 5)); then muster_pause 0.05; else muster_pause "$((${muster[size]} / 250)).25"; fi
}

muster_now_ms() {
  local nanoseconds
  nanoseconds=$(date +%s%N)
  # Some versions of date have no %N.
  if [[ $nanoseconds =~ ^[0-9]{19}$ ]]; then echo "${nanoseconds:0:13}"; else echo "${nanoseconds:0:10}000"; fi
}

# Usage: muster_read_annotation VARIABLE FILE PATTERN
# Reads an annotation of this pod. The operator may never set it, and others can set it to anything, so a value
# that does not match the pattern is read as empty.
muster_read_annotation() {
  local value=
  read -r value 2>/dev/null <"${muster[facts]}/$2"
  [[ $value =~ $3 ]] || value=
  printf -v "$1" %s "$value"
}

# Usage: muster_read_size VARIABLE
# Reads the size that was last asked for, or nothing if the cluster was never resized. The annotation arrives at once.
# The copy in the ConfigMap serves a lead that is replaced while the operator is down.
muster_read_size() {
  muster_read_annotation "$1" size '^[1-9][0-9]{0,4}$'
  [[ ${!1} ]] || read -r "${1?}" 2>/dev/null <"$muster_files/size"
}

# Usage: muster_read_lead_ip VARIABLE
muster_read_lead_ip() {
  muster_read_annotation "$1" lead-ip '^([0-9]{1,3}\.){3}[0-9]{1,3}$'
}

# Usage: muster_is_listening HOST PORT
muster_is_listening() {
  # shellcheck disable=SC2016
  timeout 2 "$BASH" -pc ': <>"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null
}

muster_describe_exit() {
  if (($1 > 128 && $1 < 160)); then echo "was killed by SIG$(kill -l "$1")"; else echo "exited with $1"; fi
}

# Usage: muster_print_time LABEL START_MS
# Prints the time since then, if logging.timed is set, in the form that the Flux Operator's users parse.
muster_print_time() {
  [[ ${muster[timed]} ]] || return 0
  local ms=$(($(muster_now_ms) - $2))
  if ((ms >= 3600000)); then
    printf 'FLUXTIME %s wall time %d:%02d:%02d\n' "$1" $((ms / 3600000)) $((ms / 60000 % 60)) $((ms / 1000 % 60))
  else
    printf 'FLUXTIME %s wall time %d:%02d.%02d\n' "$1" $((ms / 60000)) $((ms / 1000 % 60)) $((ms / 10 % 100))
  fi
}
