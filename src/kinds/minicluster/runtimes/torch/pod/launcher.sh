# shellcheck shell=bash
# PyTorch. A command that is torchrun, or a script that runs it, starts once in each pod. Any other is a task.
# shellcheck disable=SC2329 # Requests call some of these functions by name.
source "$muster_files/remote.sh"

muster_torchrun='torchrun|torch\.distributed\.(run|launch)'

# torchrun takes the default for each of its options from a variable that begins with PET_.
muster_export_group() {
  muster_find_share "$muster_index"
  export MASTER_ADDR=$MUSTER_LEAD MASTER_PORT=${MASTER_PORT:-$((${muster[leadPort]} + 1))}
  export LOCAL_WORLD_SIZE=$muster_share GROUP_RANK=$muster_index
  export PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT
  export PET_NNODES=${muster[size]} PET_NODE_RANK=$muster_index PET_NPROC_PER_NODE=${PET_NPROC_PER_NODE:-$muster_share}
  # Several tasks that each start a thread for every CPU would slow each other down.
  ((muster_share == 1)) || export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
  [[ ${muster[interface]} ]] || return 0
  export GLOO_SOCKET_IFNAME=${GLOO_SOCKET_IFNAME:-${muster[interface]}} NCCL_SOCKET_IFNAME=${NCCL_SOCKET_IFNAME:-=${muster[interface]}}
}

# A torchrun that Muster could not see in the command makes one group all the same, with one process for each task.
muster_run_torch_tasks() {
  muster_export_group
  # shellcheck disable=SC2016
  PET_NNODES=$muster_task_total PET_NPROC_PER_NODE=1 muster_run_share "$BASH" -pc 'PET_NODE_RANK=$RANK exec "$@"' muster "$@"
}

# The script is the pod's one task, since it may do more before and after its torchrun.
muster_run_torch_script() {
  muster_export_group
  muster_task_total=${muster[size]}
  muster_run_share "$@"
}

# torchrun starts its processes with PYTHON_EXEC, so each of them becomes a task.
muster_run_torchrun() {
  muster_export_group
  export MUSTER_PYTHON_EXEC=$PYTHON_EXEC
  PYTHON_EXEC=$muster_files/python.sh exec "$BASH" -c 'exec "$@"' muster "$@"
}

muster_check_work() {
  local muster_programs
  muster_list_programs "${muster_words[@]}"
  if muster_runs "$muster_torchrun" && ((muster_last_rank > 0)) && [[ " ${muster_command_words[*]} " == *" --standalone "* ]]; then
    muster_fail StartFailed "torchrun --standalone cannot span pods; leave that option out"
  elif ! muster_runs "$muster_torchrun"; then
    muster_way=muster_run_torch_tasks
  elif [[ ${muster_programs[0]##*/} =~ ^($muster_torchrun)$ && " ${muster_command_words[*]} " != *\ --@(no[-_]python|run[-_]path)\ * ]]; then
    muster_way=muster_run_torchrun
  else
    muster_way=muster_run_torch_script
  fi
}

muster_start_tasks() {
  muster_work_in_pods 0 "$muster_last_rank" "$muster_way" "${muster_words[@]}"
}
