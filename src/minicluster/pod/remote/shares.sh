# shellcheck shell=bash
# Divides the tasks, and each pod's CPUs, among the pods. Neighbouring tasks share a pod.
# shellcheck disable=SC2329 # Requests call some of these functions by name.

muster_task_total=$((${muster[tasks]} > 0 ? ${muster[tasks]} : ${muster[size]}))

# Usage: muster_find_share RANK. Sets muster_share to the number of that pod's tasks, and muster_first_task.
muster_find_share() {
  local muster_each=$((muster_task_total / ${muster[size]})) muster_extra=$((muster_task_total % ${muster[size]}))
  muster_share=$((muster_each + ($1 < muster_extra)))
  muster_first_task=$(($1 * muster_each + ($1 < muster_extra ? $1 : muster_extra)))
}

# OpenMP, and the libraries built on it, would start a thread for each CPU of the node, whatever the pod's limit.
muster_limit_threads() {
  [[ ${muster[cores]} && ! $OMP_NUM_THREADS ]] || return 0
  muster_find_share "$muster_index"
  export OMP_NUM_THREADS=$((${muster[cores]} > muster_share ? ${muster[cores]} / muster_share : 1))
}

# Usage: muster_run_share COMMAND... Runs this pod's tasks, with no launcher.
muster_run_share() {
  local muster_local muster_names
  IFS=' ' read -r -a muster_names < <(echo "${muster[taskVariables]}")
  muster_find_share "$muster_index"
  for ((muster_local = 0; muster_local < muster_share; muster_local++)); do
    (
      trap - INT QUIT
      export "${muster_names[0]}=$((muster_first_task + muster_local))" "${muster_names[1]}=$muster_task_total" "${muster_names[2]}=$muster_local"
      exec "$BASH" -p "$muster_files/task.sh" direct "$BASH" -c 'exec "$@"' muster "$@"
    ) &
  done
  wait 2>/dev/null
}
