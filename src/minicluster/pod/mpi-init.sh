# shellcheck shell=bash
# Tells whether a task waits in MPI_Init. It does if two samples, some seconds apart, are the same and not empty.

# Usage: muster_sample_calls PID PMI
# Adds to `sample` if this process, or one below it, waits as its MPI does there. MPICH blocks in a read of its PMI
# socket, and Open MPI sleeps in a loop. The numbers of those system calls are for x86-64, ARM and RISC-V, and POWER.
muster_sample_calls() {
  local call descriptor run_time children child
  read -r call descriptor _ <"/proc/$1/syscall" || return
  if [[ $2 == :* ]]; then
    [[ $call != @(35|230|101|115|162|248) ]] || sample=asleep
  elif [[ $call == @(0|63|3) ]] && ((descriptor == $2)); then
    read -r run_time <"/proc/$1/schedstat"
    sample+="$1 $run_time "
  fi
  read -r -a children <"/proc/$1/task/$1/children"
  for child in "${children[@]}"; do muster_sample_calls "$child" "$2"; done
} 2>/dev/null

# Usage: muster_sample_init PID PMI. PMI is the task's descriptor for PMI, or ":PORT" for its PMIx server.
# A task is connected to that server only from MPI_Init to MPI_Finalize, and no task leaves MPI_Finalize before all
# have reached it. So a task that is connected long after another has ended waits for that one.
muster_sample_init() {
  local port
  muster_sample_calls "$1" "$2"
  [[ $sample && $2 == :* ]] || return 0
  printf -v port %04X "${2#:}"
  grep -q " 0100007F:$port 01 " /proc/net/tcp || sample=
}
