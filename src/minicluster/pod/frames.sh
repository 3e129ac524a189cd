# shellcheck shell=bash
# A frame is one line, "<RS>muster KIND TASK NUMBER TEXT", where <RS> is the byte 0x1E. Tasks send their output and
# their news as frames on standard output, which every launcher carries to the lead's collector. A frame is under
# 4,096 bytes, so that a pipe never mixes it with another writer's. TASK is `-` where no one task is meant.
#
#   KIND         NUMBER            TEXT
#   1+ 2+        its place         A piece of standard output or error that ends within a line. It is escaped for %b.
#   1= 2=        its place         A piece after which all that has come so far can be printed.
#   1* 2*        its place         The slot and the size of a block of whole lines. See flood-slots.sh.
#   1. 2.        its place         Nothing. The stream has ended.
#   start        how many tasks    The pod and its node.
#   stopping     0                 Why the task is being stopped. stop.sh lists the causes.
#   waiting      0                 Nothing. The task is blocked until every other task calls MPI_Init.
#   end          the exit code     The time in microseconds, and `own`, `memory` or the cause of the stop.
#   aborted      0                 The error code with which the task has called MPI_Abort, as its launcher says.
#   job-failed   the exit code     The job, `own` or `memory`, the pod and its node. It is for a task without task.sh.
#   job-lost     0                 The job that has lost a pod.
#   listen       0                 The lead's address, at which the task wants to send blocks.
#   reply        the request's id  The pod's rank and the exit code. remote/requests.sh has the rest.
# The lead's own scripts also send begin, await, verdict, end-spool and close, which collector.sh describes.

muster_collector_pipe=$muster_dir/output

# Usage: muster_send KIND TASK [NUMBER [TEXT]]
muster_send() {
  builtin printf '\036muster %s %s %s %s\n' "$1" "$2" "${3:-0}" "$4"
}

# Usage: muster_tell_collector KIND [NUMBER]
muster_tell_collector() {
  muster_send "$1" - "$2" 1<>"$muster_collector_pipe"
  muster_ring collector
}

# Usage: muster_ring NAME. Wakes the process that pauses with muster_await_ring under that name.
muster_ring() {
  builtin printf . 1<>"$muster_dir/$1.bell"
}

# Usage: muster_await_ring FD SECONDS. FD is the bell, which its owner keeps open so that no ring is missed.
muster_await_ring() {
  read -r -n 1 -t "$2" -u "$1" _ || return 0
  while read -t 0 -u "$1"; do read -r -n 1 -u "$1" _; done
}

# Usage: muster_post TEXT. Prints a message for muster_await_message, in one write.
muster_post() {
  echo -E "+$1"
}

# Usage: muster_await_message FD SECONDS. Leaves it in muster_message. It returns 1 after that time, and 2 at the end.
# A read that times out just as input arrives may drop some of it. So only the plus sign that begins each message is
# read with that timeout.
muster_await_message() {
  read -t 0 -u "$1" || read -r -n 1 -t "$2" -u "$1" _
  read -t 0 -u "$1" || return 1
  IFS= read -r -t 60 -u "$1" muster_message || return 2
  muster_message=${muster_message#+}
} 2>/dev/null

# Waits for input, and reads its start into `start`. It succeeds if no more is ready, so that a trickle of output costs
# no process. Otherwise muster_print_chunk goes on from there. Bash cannot hold NUL, so one ends this and sets `nul`.
muster_read_start() {
  local byte
  start='' nul=''
  while IFS= read -r -d '' -n 1 byte; do
    [[ $byte ]] || nul='\0'
    start+=$byte
    [[ $byte ]] && ((${#start} < start_bytes)) || return 1
    read -t 0 || return 0
  done
}

# Prints `start`, and then what can be read with hardly any wait. One read takes all that a pipe holds.
muster_print_chunk() {
  local count
  printf '%s%b' "$start" "$nul"
  for ((count = 0; count < reads; count++)); do
    read -t 0 || { ((reads > 1)) && muster_pause 0.003 && read -t 0; } || return 0
    dd bs=65536 count=1 2>/dev/null || return 0
  done
}

# Usage: muster_choose_reads BYTES. Sets `reads` and `start_bytes` for the next chunk, from the size of the last.
# Processes are slow to start, so while the pipe is found mostly full, one set of filters serves several reads.
muster_choose_reads() {
  reads=$(($1 >= 32768 ? 16 : 1)) start_bytes=$(($1 < 1024 ? 400 : 1))
}

# Usage: muster_escape_text TEXT. Leaves it in `text`, escaped for a frame.
muster_escape_text() {
  text=${1//\\/\\0134}
  text=${text//$'\036'/\\0036}
  text=${text//$'\n'/\\n}
}
