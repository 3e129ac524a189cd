#!/bin/sh
# Does one muster_action for a durable job, whose command is "$@". The job has a folder in the container, with a
# numbered folder for each try. Making that folder is what claims a try, so any action is safe to repeat. Like guard.sh,
# this arrives on standard input, and ends both streams with muster_marker and a report.
exec 4>&2 </dev/null 2>/dev/null

report() {
  echo "${muster_marker:?} $*" >&4
  echo "$muster_marker $*"
}

finish() {
  report "$@"
  exit
}

pause() {
  muster_polls=$((${muster_polls:-0} + 1))
  { [ $muster_polls -le 20 ] && sleep 0.1; } || sleep 1
}

# Sets muster_start to the start time of a live process. That tells it from a later one with its number, as after a
# restart of the container.
read_start() {
  read -r muster_start <"/proc/$1/stat" || return
  # shellcheck disable=SC2086 # The fields are split on purpose.
  set -- ${muster_start##*) }
  muster_start=${20}
  [ "$1" != Z ]
}

# Sets muster_end to how the try in muster_try has ended: an exit code, `timeout`, `stop` or `lost`. Fails if it has not.
read_end() {
  if read -r muster_pid muster_known <"$muster_try/watcher" && read_start "$muster_pid" &&
    [ "$muster_start" = "$muster_known" ]; then
    [ ! -e "$muster_try/stopped" ] && read -r muster_end <"$muster_try/code"
  else
    read -r muster_end <"$muster_try/stopped" || read -r muster_end <"$muster_try/code" || muster_end=lost
  fi
}

read_clock() {
  read -r muster_now _ </proc/uptime
  muster_now=${muster_now%.*}
}

# Runs the command, and ends its process group on a timeout or on request. The command may signal that group too.
watch() {
  trap : HUP TERM USR1 USR2
  (
    trap : HUP TERM USR1 USR2
    (
      exec <"$muster_try/in" >>"$muster_try/out" 2>>"$muster_try/err"
      [ "${muster_errors:?}" != 1 ] || exec 2>&1
      exec "$@"
    )
    echo $? >"$muster_try/code"
  ) &
  read_clock
  muster_began=$muster_now
  while [ ! -s "$muster_try/code" ] && kill -0 $!; do
    read_clock
    muster_cause=
    [ "${muster_timeout:-}" ] && [ $((muster_now - muster_began)) -gt "$muster_timeout" ] && muster_cause=timeout
    [ -e "$muster_job/stop" ] && muster_cause=stop
    if [ "$muster_cause" ]; then
      echo $muster_cause >"$muster_try/stopped"
      kill -s TERM -- -$$
      sleep 3
      kill -s KILL -- -$$
    fi
    sleep 1
  done
}

start() {
  muster_try=$muster_job/${muster_attempt:?}
  [ -d "$muster_try" ] && finish started
  mkdir "$muster_try" || finish unwritable
  { printf %s "${muster_input:-}" >"$muster_try/in" && true >"$muster_try/out" && true >"$muster_try/err"; } ||
    finish unwritable
  watch "$@" >/dev/null 4>&- &
  read_start $! && echo "$! $muster_start" >"$muster_try/watcher"
  finish started
}

# Waits for the latest try, prints the end of its output, and reports its number and how it ended.
await() {
  muster_attempt=1
  while [ -d "$muster_job/$((muster_attempt + 1))" ]; do muster_attempt=$((muster_attempt + 1)); done
  muster_try=$muster_job/$muster_attempt
  [ -d "$muster_try" ] || finish unstarted
  until read_end; do pause; done
  tail -c "${muster_bytes:?}" "$muster_try/out" && tail -c "$muster_bytes" "$muster_try/err" >&4 || muster_end=unread
  finish "$muster_end $muster_attempt"
}

copy_output() {
  cat <&5
  cat <&6 >&4
}

# Prints all the output of every try, as it comes. Open files can be read on after the folder has gone.
follow() {
  muster_attempt=1
  until [ ! -d "$muster_job/$muster_attempt" ] && { [ -e "$muster_job/done" ] || [ ! -d "$muster_job" ]; }; do
    muster_try=$muster_job/$muster_attempt
    if [ -e "$muster_try/watcher" ] || [ -e "$muster_job/done" ]; then
      {
        until read_end; do
          copy_output
          pause
        done
        copy_output
      } 5<"$muster_try/out" 6<"$muster_try/err"
      muster_attempt=$((muster_attempt + 1))
    else
      pause
    fi
  done
  finish followed
}

muster_job=
for muster_base in "${muster_folder:-}" "${TMPDIR:-}" /tmp /var/tmp /dev/shm; do
  [ "$muster_base" ] || continue
  muster_job=$muster_base/muster-call-${muster_id:?}
  [ -d "$muster_job" ] && break
  [ "${muster_action:?}" = create ] && mkdir -m 700 "$muster_job" && break
  muster_job=
done
[ "$muster_job" ] || finish missing

case $muster_action in
create) finish created ;;
start) start "$@" ;;
await) await ;;
stop)
  true >"$muster_job/stop"
  await
  ;;
follow) follow ;;
clean)
  true >"$muster_job/done"
  report cleaning
  # A reader that began late still finds the output.
  sleep 10
  rm -rf "$muster_job"
  ;;
esac
