# shellcheck shell=bash
source "$muster_files/remote.sh"

# Independent copies of an MPI program may be just what the user wants, so this only says so.
muster_check_work() {
  ((muster_task_total > 1)) && muster_find_mpi "${muster_words[@]}" || return 0
  muster_say "$muster_mpi_program is linked to $muster_mpi, but with runtime: plain each of its tasks runs alone"
}

muster_start_tasks() {
  muster_work_in_pods 0 "$muster_last_rank" muster_run_share "${muster_words[@]}"
}
