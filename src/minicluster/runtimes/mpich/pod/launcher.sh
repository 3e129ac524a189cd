# shellcheck shell=bash
# Hydra, the launcher of MPICH and of Intel MPI. Where it can, each pod starts its own proxy, which needs only bash.
# Intel's Hydra does not allow that, and neither does a user's own mpiexec, so those go through the remote shell.
# shellcheck disable=SC2329 # The files that are sourced here call some of these functions.
muster_mpiexec_path=$(type -P mpiexec)

if [[ ${muster[mode]} == launcher || -x ${muster_mpiexec_path%/*}/hydra_bstrap_proxy ]]; then
  source "$muster_files/remote.sh"
  source "$muster_files/mpiexec.sh"
else
  source "$muster_files/rounds.sh"
fi

# Gives the pod a random token for the roll call, by which the lead can tell that a pod was replaced.
muster_prepare() {
  echo "$muster_index $RANDOM$RANDOM$RANDOM" >"$muster_dir/token"
}

muster_check_work() {
  ((${muster[tasks]} > 1 || ${muster[size]} > 1)) && [[ ${muster[mode]} == submit ]] || return 0
  local muster_programs
  muster_list_programs "${muster_words[@]}"
  [[ ${muster_command_words[0]##*/} != @(mpirun|mpiexec)* ]] || muster_refuse_second_launcher
  muster_find_mpi "${muster_words[@]}" && [[ $muster_mpi != MPICH ]] && muster_refuse_mpi "set runtime: openmpi"
}

muster_configure_mpi() {
  muster_write_hostfile %s:%s
  export HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$muster_files/rsh.sh HYDRA_HOST_FILE=$muster_dir/hostfile
  export I_MPI_HYDRA_BOOTSTRAP=rsh I_MPI_HYDRA_BOOTSTRAP_EXEC=$muster_files/rsh.sh I_MPI_HYDRA_HOST_FILE=$muster_dir/hostfile
  # Only the lead can reach the other pods, so there must be no tree of launchers.
  export I_MPI_HYDRA_BRANCH_COUNT=${muster[size]}
  # A user's own mpiexec would otherwise start a task for each CPU of the node.
  muster_find_share 0
  [[ ${muster[mode]} != launcher ]] || export I_MPI_PERHOST=${I_MPI_PERHOST:-$muster_share}
  muster_may_bind || export I_MPI_PIN=${I_MPI_PIN:-off}
}

# Intel's Hydra reads the number of tasks for each host only from a machine file.
muster_mpiexec() {
  I_MPI_HYDRA_HOST_FILE='' exec mpiexec -machinefile "$muster_dir/hostfile" -n "$muster_task_total" "$@"
}
