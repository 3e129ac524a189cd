# shellcheck shell=bash
# MPICH with nothing but bash. The lead runs mpiexec with Hydra's manual launcher, and each pod starts its own proxy.
# One run of mpiexec is called a round here. Rounds alternate between two ports, so that a worker that is done with one
# cannot join it again. Before each round of work comes a roll call, a round that ends only when every pod has joined.
muster_call_port=${muster[leadPort]}
muster_work_port=$((${muster[leadPort]} + 1))
muster_alarm_port=$((${muster[leadPort]} + 2))
# Hydra takes its own port from any of these.
muster_port_variables=(MPIEXEC_PORT_RANGE MPIEXEC_PORTRANGE MPICH_PORT_RANGE MPIR_CVAR_CH3_PORT_RANGE MPIR_PARAM_CH3_PORT_RANGE
  MPICH_CH3_PORT_RANGE MPIR_CVAR_PORT_RANGE MPIR_PARAM_PORT_RANGE MPICH_PORTRANGE MPIR_CVAR_PORTRANGE MPIR_PARAM_PORTRANGE)
source "$muster_files/worker.sh"

# The proxy's flags differ between versions of MPICH, so this asks mpiexec for them, and saves them. It runs after
# the hooks, which may have put another mpiexec on the PATH.
muster_ask_mpiexec() {
  local output mpiexec words
  command -v mpiexec >/dev/null || muster_fail StartFailed "the image has no mpiexec on its PATH; runtime: mpich needs MPICH"
  exec {output}< <(
    echo "$BASHPID"
    unset "${muster_port_variables[@]}"
    exec mpiexec -launcher manual -hosts localhost -n 1 true 2>&1 </dev/null
  )
  read -r mpiexec <&"$output"
  read -r -t 30 -a words <&"$output"
  kill -KILL "$mpiexec" 2>/dev/null
  [[ ${words[0]} == HYDRA_LAUNCH: ]] ||
    muster_fail StartFailed "the image's mpiexec is not MPICH's Hydra: $(type -P mpiexec) said \"${words[*]}\"; for Open MPI, set runtime: openmpi"
  echo "${words[*]:1}" >"$muster_dir/proxy-command"
  exec {output}<&-
}

# Usage: muster_join_round ADDRESS PORT [PROXY_ID]
# Runs this pod's proxy until the round ends. It fails if the pod ran nothing, as when no round is open.
muster_join_round() {
  local muster_at muster_proxy
  read -r -a muster_proxy <"$muster_dir/proxy-command"
  for muster_at in "${!muster_proxy[@]}"; do
    case ${muster_proxy[muster_at]} in
    --control-port) muster_proxy[muster_at + 1]=$1:$2 ;;
    --proxy-id) muster_proxy[muster_at + 1]=${3:-$muster_index} ;;
    --retries) muster_proxy[muster_at + 1]=0 ;;
    esac
  done
  [[ ! -e $muster_dir/took-part ]] || rm "$muster_dir/took-part"
  {
    (
      # On the lead it is mpiexec that is stopped, and its proxy then ends too.
      muster_is_lead || muster_track_work "$BASHPID"
      echo "$BASHPID $2 $muster_lead_ip" >"$muster_dir/proxy"
      exec "${muster_proxy[@]}"
    )
  } </dev/null >"$muster_dir/proxy-output" 2>&1
  muster_is_lead || muster_track_work
  : >"$muster_dir/proxy"
  [[ -e $muster_dir/took-part ]]
}

# Usage: muster_exec_mpiexec PORT ARGUMENT... It replaces the subshell in which it is called.
# A range of ports that the user has set is for the tasks alone.
muster_exec_mpiexec() {
  local muster_name muster_ranges=()
  for muster_name in "${muster_port_variables[@]}"; do
    [[ ! ${!muster_name} ]] || muster_ranges+=(-genv "$muster_name" "${!muster_name}")
  done
  unset "${muster_port_variables[@]}"
  MPIEXEC_PORT_RANGE=$1:$1 exec mpiexec -launcher manual "${muster_ranges[@]}" "${@:2}" </dev/null
}

# Usage: muster_lead_round PORT TASKS COMMAND...
muster_lead_round() {
  local muster_line muster_rank muster_size=${muster[size]} muster_status
  for ((muster_rank = 0; muster_rank < muster_size; muster_rank++)); do
    echo "${muster[name]}-$muster_rank:$(($2 / muster_size + (muster_rank < $2 % muster_size)))"
  done >"$muster_dir/hostfile"
  {
    muster_track_work "$BASHPID"
    muster_exec_mpiexec "$1" -f "$muster_dir/hostfile" -n "$2" "${@:3}"
  } 2>&1 | {
    # mpiexec first prints the command for each proxy. Once it has, it is listening, and the lead's own proxy can join.
    while IFS= read -r muster_line && [[ $muster_line != HYDRA_LAUNCH_END ]]; do
      [[ $muster_line == HYDRA_LAUNCH:* ]] || printf '%s\n' "$muster_line"
    done
    muster_join_round 127.0.0.1 "$1" >/dev/null &
    cat
    wait
  }
  muster_status=${PIPESTATUS[0]}
  muster_track_work
  return "$muster_status"
}

# Usage: muster_call_roll [fresh]. Waits until every pod has joined. It fails if one was replaced since the last call.
muster_call_roll() {
  local muster_before=$muster_roll
  until muster_lead_round "$muster_call_port" "${muster[size]}" "$BASH" -p "$muster_files/roll-call.sh" "$@" >"$muster_dir/roll"; do
    muster_is_in stopping && exit "$muster_lost_code"
    muster_say "a pod was lost during the roll call: $(head -n 1 "$muster_dir/roll")"
    muster_pause 1
  done
  muster_is_roll_called=1
  muster_roll=$(sort "$muster_dir/roll")
  [[ $muster_roll == "$muster_before" ]]
}

muster_was_pod_lost() {
  ! muster_call_roll
}

muster_await_pods() {
  muster_call_roll fresh
  return 0
}

# mpiexec waits for ever for a pod whose node has gone silent. That pod's replacement finds no roll call, so it joins
# a round on a third port instead. This keeps that round open, and stops the work if anyone joins it.
muster_raise_alarm_on_join() {
  (
    echo "$BASHPID" >"$muster_dir/alarm"
    muster_exec_mpiexec "$muster_alarm_port" -hosts localhost -n 1 -wdir / true
  ) && muster_end_launcher 0
} &>/dev/null

# Usage: muster_work_round TASKS COMMAND... The caller may set muster_flags to more options for mpiexec.
muster_work_round() {
  local muster_status muster_alarm
  [[ $muster_is_roll_called ]] || muster_call_roll
  muster_is_roll_called=
  rm -f "$muster_dir/alarm"
  muster_raise_alarm_on_join &
  muster_alarm=$!
  # shellcheck disable=SC2016
  muster_lead_round "$muster_work_port" "$1" ${muster[debug]:+-verbose} "${muster_flags[@]}" \
    "$BASH" -pc ': >"$0"; exec "$@"' "$muster_dir/took-part" "${@:2}"
  muster_status=$?
  until [[ -s $muster_dir/alarm ]]; do muster_pause 0.01; done
  kill -0 "$muster_alarm" 2>/dev/null && kill -KILL "$(<"$muster_dir/alarm")" 2>/dev/null
  wait "$muster_alarm"
  return "$muster_status"
}

muster_start_tasks() {
  local muster_quoted muster_flags
  # To mpiexec, an argument that is a colon would end this command and begin another.
  printf -v muster_quoted '%q ' exec "${muster_words[@]}"
  local muster_words=()
  muster_split "${muster_expanded[launcherFlags]}"
  muster_flags=("${muster_words[@]}")
  muster_work_round $((${muster[tasks]} > 0 ? ${muster[tasks]} : ${muster[size]})) \
    "$BASH" -p "$muster_files/task.sh" task "$BASH" -c "$muster_quoted"
}

# mpiexec passes the signal on to each task.sh.
muster_signal_tasks() {
  local muster_mpiexec
  read -r muster_mpiexec <"$muster_dir/work" && kill -TERM "$muster_mpiexec"
}

muster_abort_tasks() {
  muster_end_launcher 0
}

muster_ask_launcher() {
  :
}

# A lead that is being stopped cannot count on a roll call. Each pod then stops its own tasks, whose launcher has gone.
muster_settle() {
  muster_is_in stopping || muster_work_round "${muster[size]}" "$BASH" -p "$muster_files/settle.sh" "$@"
}

muster_tell_workers() {
  # shellcheck disable=SC2016
  muster_work_round "${muster[size]}" "$BASH" -pc '"$BASH" -p "$0" "$PMI_RANK"' "$muster_files/finish.sh" >"$muster_dir/posts"
  muster_relay_posts "$muster_dir/posts"
}

muster_run_work() {
  local muster_words muster_roll muster_is_roll_called
  muster_split_command
  muster_check_work
  muster_ask_mpiexec
  muster_run_attempts || return
  [[ ${muster[tellWorkers]} ]] && muster_tell_workers
}
