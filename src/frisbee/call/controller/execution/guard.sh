#!/bin/sh
# Runs "$@" in a container, and ends its process group if standard input closes, because Kubernetes has no other way
# to stop an exec. This script arrives on standard input, so that a `pgrep -f` in the command never matches the shell.
#
# The exec's own end says little: it waits for every process that holds the output, and an exec that is cut can be
# reported as a success. So once the command has ended, muster_marker and its exit code go to both streams. The
# controller answers with a line, which lets what the command left running go on, and the marker confirms that.
# muster_errors is the descriptor for the command's standard error, and muster_input is its input if that is set.
exec 3<&0 4>&2 </dev/null 2>/dev/null
# The command shares this process group, and may signal all of it.
trap '' HUP INT QUIT TERM USR1 USR2
(
  read -r _ <&3 && exit
  kill -s TERM -- -$$
  sleep 3
  kill -s KILL -- -$$
) >/dev/null 4>&- &
muster_watcher=$!
trap : HUP INT QUIT TERM USR1 USR2
if [ "${muster_input+set}" ]; then
  printf %s "$muster_input" | (exec "$@" 2>&"${muster_errors:?}" 3<&- 4>&-)
else
  (exec "$@" 2>&"${muster_errors:?}" 3<&- 4>&-)
fi
muster_code=$?
{ echo "${muster_marker:?} $muster_code" >&4 && echo "$muster_marker $muster_code"; } || kill -s KILL $muster_watcher
wait $muster_watcher
echo "$muster_marker."
exit $muster_code
