# shellcheck shell=bash
# MPICH with no SSH: the lead runs mpiexec, and each pod starts its own proxy. They meet in rounds that
# alternate between two ports, so that a worker that is done with one cannot rejoin it. A roll call, which
# ends only when every pod is there, comes before each round of work.
muster_call_port=${muster[leadPort]}
muster_work_port=$((${muster[leadPort]} + 1))
muster_alarm_port=$((${muster[leadPort]} + 2))
source "$muster_files/mpich-worker.sh"

# The proxy's flags differ between versions, so they are taken from what this image's mpiexec asks for.
muster_learn_proxy() {
  local word output mpiexec
  command -v mpiexec >/dev/null || muster_fail StartFailed "the image has no mpiexec on its PATH; runtime: mpich needs MPICH"
  exec {output}< <(
    echo "$BASHPID"
    exec mpiexec -launcher manual -hosts localhost -n 1 true 2>&1 </dev/null
  )
  read -r mpiexec <&"$output"
  read -r -t 30 -a muster_proxy <&"$output"
  kill -KILL "$mpiexec" 2>/dev/null
  exec {output}<&-
  word=${muster_proxy[0]}
  [[ $word == HYDRA_LAUNCH: ]] || muster_fail StartFailed "the image's mpiexec is not MPICH's Hydra: it said \"${muster_proxy[*]}\""
  muster_proxy=("${muster_proxy[@]:1}")
}

# Usage: muster_join_round ADDRESS PORT [PROXY_ID]. Fails if this pod ran nothing, as when no round is open.
muster_join_round() {
  local i proxy=("${muster_proxy[@]}")
  for i in "${!proxy[@]}"; do
    case ${proxy[i]} in
    --control-port) proxy[i + 1]=$1:$2 ;;
    --proxy-id) proxy[i + 1]=${3:-$muster_index} ;;
    --retries) proxy[i + 1]=0 ;;
    esac
  done
  [[ ! -e $muster_state/took-part ]] || rm "$muster_state/took-part"
  {
    (
      echo "$BASHPID $2 $muster_lead_ip" >"$muster_state/proxy"
      exec "${proxy[@]}"
    )
  } </dev/null >"$muster_state/proxy-output" 2>&1
  : >"$muster_state/proxy"
  [[ -e $muster_state/took-part ]]
}

# Usage: muster_exec_mpiexec PORT ARGUMENT... It replaces the subshell in which it is called.
muster_exec_mpiexec() {
  echo "$BASHPID" >"$muster_state/mpiexec-$1"
  MPIEXEC_PORT_RANGE=$1:$1 exec mpiexec -launcher manual "${@:2}" </dev/null
}

muster_kill_mpiexec() {
  kill -KILL "$(<"$muster_state/mpiexec-$1")"
} 2>/dev/null

# Usage: muster_lead_round PORT TASKS COMMAND...
muster_lead_round() {
  local muster_line muster_rank muster_size=${muster[size]}
  for ((muster_rank = 0; muster_rank < muster_size; muster_rank++)); do
    echo "${muster[name]}-$muster_rank:$(($2 / muster_size + (muster_rank < $2 % muster_size)))"
  done >"$muster_state/hostfile"
  muster_exec_mpiexec "$1" -f "$muster_state/hostfile" -n "$2" "${@:3}" 2>&1 | {
    while IFS= read -r muster_line && [[ $muster_line != HYDRA_LAUNCH_END ]]; do
      [[ $muster_line == HYDRA_LAUNCH:* ]] || printf '%s\n' "$muster_line"
    done
    muster_join_round 127.0.0.1 "$1" >/dev/null &
    cat
    wait
  }
  return "${PIPESTATUS[0]}"
}

# Fails if a pod has been replaced since the last roll call.
muster_call_roll() {
  local before=$muster_roll
  until muster_lead_round "$muster_call_port" "${muster[size]}" "$BASH" "$muster_files/roll-call.sh" >"$muster_state/roll"; do
    muster_say "a pod was lost during the roll call: $(head -n 1 "$muster_state/roll")"
    muster_pause 1
  done
  muster_roll=$(sort "$muster_state/roll")
  [[ $muster_roll == "$before" ]]
}

muster_pod_was_lost() {
  ! muster_call_roll
}

# Usage: muster_work_round TASKS COMMAND...
# mpiexec waits for ever for a pod whose node has gone silent. Its replacement, which finds no roll call,
# joins a round on a third port instead, and that ends the work.
muster_work_round() {
  local muster_status muster_alarm
  rm -f "$muster_state/mpiexec-$muster_alarm_port"
  { (muster_exec_mpiexec "$muster_alarm_port" -hosts localhost -n 1 -wdir / true) && muster_kill_mpiexec "$muster_work_port"; } &>/dev/null &
  muster_alarm=$!
  # shellcheck disable=SC2016
  muster_lead_round "$muster_work_port" "$1" ${muster[debug]:+-verbose} \
    "$BASH" -c ': >"$0"; exec "$@"' "$muster_state/took-part" "${@:2}"
  muster_status=$?
  until [[ -s $muster_state/mpiexec-$muster_alarm_port ]]; do muster_pause 0.01; done
  kill -0 "$muster_alarm" 2>/dev/null && muster_kill_mpiexec "$muster_alarm_port"
  wait "$muster_alarm"
  return "$muster_status"
}

muster_run_ranks() {
  # A colon would end this command and begin another.
  printf '%q ' exec "${muster_words[@]}" >"$muster_state/ranks"
  muster_work_round $((${muster[tasks]} > 0 ? ${muster[tasks]} : ${muster[size]})) "$BASH" -c "$(<"$muster_state/ranks")"
}

muster_prepare() {
  muster_learn_proxy
  echo "$muster_index $RANDOM$RANDOM$RANDOM" >"$muster_state/token"
}

muster_prepare_lead() {
  :
}

muster_run_lead() {
  local muster_words=() muster_roll muster_began
  muster_began=$(muster_now_ms)
  muster_add_words commands.prefix "${muster[prefix]}"
  muster_split "$command"
  ((${#muster_words[@]} > 0)) || muster_fail HookFailed "command is empty once it is expanded"
  muster_call_roll
  muster_run_attempts muster_run_ranks muster_pod_was_lost || exit "$muster_lost_code"
  muster_report exitCode "$muster_code" ended "$(muster_now_ms)"
  if [[ ${muster[tellWorkers]} ]]; then
    # A failure has been followed by a roll call already.
    ((muster_code != 0)) || muster_call_roll
    # shellcheck disable=SC2016
    muster_work_round "${muster[size]}" "$BASH" -c '"$BASH" "$0" "$PMI_RANK"' "$muster_files/finish.sh" >"$muster_state/posts"
    muster_relay_posts "$muster_state/posts"
  fi
  muster_print_time fluxstart "$muster_began"
}
