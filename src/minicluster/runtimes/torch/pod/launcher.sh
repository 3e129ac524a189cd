# shellcheck shell=bash
# PyTorch. A launcher such as torchrun, or a script that runs one, starts once in each pod. Any other is a task.
# shellcheck disable=SC2329 # Requests call some of these functions by name.
source "$muster_files/remote.sh"

muster_torchrun='torchrun|torch\.distributed\.(run|launch)'
muster_no_standalone="torchrun --standalone cannot span pods; leave that option out"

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

# Usage: muster_run_torch WAY COMMAND... Every torchrun starts its processes with PYTHON_EXEC.
muster_run_torch() {
  local muster_pid=$BASHPID
  muster_export_group
  export MUSTER_PYTHON_EXEC=$PYTHON_EXEC PYTHON_EXEC=$muster_files/python.sh
  ((muster_last_rank == 0)) || (muster_kill_standalone "$muster_pid" </dev/null &>/dev/null &)
  "$@"
}

# Usage: muster_kill_standalone PID. It runs for as long as that process does.
# With --standalone each pod's torchrun would wait in silence for the others, at an address of its own.
muster_kill_standalone() {
  local muster_file muster_process
  while muster_pause 3 && kill -0 "$1"; do
    while read -r muster_file; do
      muster_process=${muster_file%/*}
      grep -qzxE "(.*/)?($muster_torchrun)" "$muster_file" || continue
      grep -qzxF "$muster_work_mark" "$muster_process/environ" || continue
      echo "muster: $muster_no_standalone" >>"$muster_process/fd/2"
      kill -KILL "${muster_process##*/}"
    done < <(grep -lzx -e --standalone /proc/[0-9]*/cmdline)
  done
}

# A torchrun that Muster could not see in the command makes one group all the same, with one process for each task.
muster_run_torch_tasks() {
  # shellcheck disable=SC2016
  MUSTER_LOCAL_TASKS=$muster_share PET_NNODES=$muster_task_total PET_NPROC_PER_NODE=1 \
    muster_run_share "$BASH" -pc 'PET_NODE_RANK=$RANK exec "$@"' muster "$@"
}

# The script is the pod's one task, since it may do more before and after its torchrun.
muster_run_torch_script() {
  muster_task_total=${muster[size]}
  muster_run_share "$@"
}

# Each of torchrun's processes becomes a task, in python.sh.
muster_run_torchrun() {
  exec "$BASH" -c 'exec "$@"' muster "$@"
}

# Only the pod can tell how many GPUs its resource claims have given it. Every pod has the lead's claims.
muster_count_claimed_gpus() {
  local muster_devices=(/dev/nvidia[0-9]*)
  [[ -e ${muster_devices[0]} ]] || muster_devices=(/dev/dri/renderD*)
  muster_task_total=$((${muster[size]} * ${#muster_devices[@]}))
}

muster_check_work() {
  local muster_programs muster_named_words
  [[ ! ${muster[countsGpus]} ]] || muster_count_claimed_gpus
  muster_list_programs "${muster_words[@]}"
  if muster_runs deepspeed && ((muster_last_rank > 0)) && [[ $muster_named_words != *" --no_ssh "* ]]; then
    muster_fail StartFailed "DeepSpeed's launcher would form a group in each pod; write torchrun in its place"
  elif ! muster_runs "$muster_torchrun|accelerate(-|\.commands\.)launch|deepspeed"; then
    muster_way=muster_run_torch_tasks
  elif ((muster_last_rank > 0)) && [[ " ${muster_command_words[*]} " == *" --standalone "* ]]; then
    muster_fail StartFailed "$muster_no_standalone"
  elif [[ ${muster_programs[0]##*/} =~ ^($muster_torchrun)$ && " ${muster_command_words[*]} " != *\ --@(no[-_]python|run[-_]path)\ * ]]; then
    muster_way=muster_run_torchrun
  else
    muster_way=muster_run_torch_script
  fi
}

muster_start_tasks() {
  muster_work_in_pods 0 "$muster_last_rank" muster_run_torch "$muster_way" "${muster_words[@]}"
}
