# shellcheck shell=bash
# Open MPI 4.1 and 5. Its settings are variables, so that a user's own mpirun has them too, and an option overrides them.
source "$muster_files/remote.sh"
source "$muster_files/mpiexec.sh"

muster_check_work() {
  local muster_version muster_programs
  [[ $(type -P mpirun) ]] || muster_fail StartFailed "the image has no mpirun on its PATH; runtime: openmpi needs Open MPI"
  # Every mpirun of Open MPI's has this program beside it. Asking mpirun itself takes longer.
  if [[ ! $(type -P ompi_info) ]]; then
    muster_version=$(mpirun --version 2>&1 </dev/null)
    [[ $muster_version == *@(Open MPI|OpenRTE)* ]] ||
      muster_fail StartFailed "$(type -P mpirun) is not Open MPI's: it said \"${muster_version%%$'\n'*}\"; for MPICH or Intel MPI, set runtime: mpich"
  fi
  [[ ${muster[mode]} == submit ]] && ((muster_task_total > 1)) || return 0
  muster_list_programs "${muster_words[@]}"
  ! muster_runs 'mpirun|mpiexec' || muster_refuse_second_launcher
  muster_find_mpi "${muster_words[@]}" || return 0
  [[ $muster_mpi != MPICH || $muster_mpi_libraries == *libpmix.* ]] || muster_refuse_mpi "set runtime: mpich"
}

# Usage: muster_default_mca VALUE NAME_IN_4 [NAME_IN_5]. Sets a parameter, unless the user has under either name.
muster_default_mca() {
  local muster_old=OMPI_MCA_$2 muster_new=PRTE_MCA_$3
  [[ ${!muster_old} || ($3 && ${!muster_new}) ]] || export "$muster_old=$1" ${3:+"$muster_new=$1"}
}

muster_configure_mpi() {
  muster_write_hostfile '%s slots=%s'
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  # Without this, mpirun warns of a user who is not in /etc/passwd.
  export SHELL
  # An image that was made for SSH may name an agent of its own.
  export OMPI_MCA_plm_rsh_agent=$muster_files/rsh.sh PRTE_MCA_plm_ssh_agent=$muster_files/rsh.sh
  export OMPI_MCA_orte_default_hostfile=$muster_dir/hostfile PRTE_MCA_prte_default_hostfile=$muster_dir/hostfile
  # Only the lead can reach the other pods, and a daemon that stays attached tells it how it ended.
  export OMPI_MCA_plm_rsh_no_tree_spawn=1 PRTE_MCA_plm_ssh_no_tree_spawn=1
  export OMPI_MCA_orte_leave_session_attached=1 PRTE_MCA_prte_leave_session_attached=1
  # mpirun starts only 128 daemons at a time, and would wait for ever for an attached one to make room.
  export OMPI_MCA_plm_rsh_num_concurrent=${muster[size]} PRTE_MCA_plm_ssh_num_concurrent=${muster[size]}
  if muster_may_bind; then
    muster_default_mca 1 hwloc_base_use_hwthreads_as_cpus
    muster_default_mca hwthread hwloc_base_binding_policy hwloc_default_binding_policy
  else
    muster_default_mca none hwloc_base_binding_policy hwloc_default_binding_policy
  fi
  # Tasks that spin while they wait would use up a limit that is too small for all of them.
  [[ ! ${muster[cores]} ]] || ((muster_task_total <= ${muster[cores]} * ${muster[size]})) || muster_default_mca 1 mpi_yield_when_idle
  [[ ! ${muster[interface]} ]] || muster_default_mca "${muster[interface]}" oob_tcp_if_include oob_tcp_if_include
}

# With no -n, mpirun starts a task for each slot.
muster_mpiexec() {
  exec mpirun "$@"
}

# It is mpirun, and not the task, that says which task has called MPI_Abort. Its error code is on a later line.
muster_read_launcher_line() {
  if [[ $1 =~ ^MPI_ABORT\ was\ invoked\ on\ rank\ ([0-9]+)\ in\ communicator\ MPI_COMM_WORLD ]]; then
    muster_aborted_task=${BASH_REMATCH[1]}
  elif [[ $muster_aborted_task && $1 =~ [Ee]rrorcode:?\ (-?[0-9]+) ]]; then
    muster_send aborted "$muster_aborted_task" 0 "${BASH_REMATCH[1]}"
  fi
  # Open MPI prints this when it loses a race that does no harm. Version 4 says rsh, and version 5 says ssh.
  [[ $1 != *plm:[rs]sh": Warning: setpgid("* ]]
}
