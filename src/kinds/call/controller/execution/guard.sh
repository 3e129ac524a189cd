#!/bin/sh
# Runs "$@" in a container, and ends its process group when standard input closes, because Kubernetes has no
# other way to stop an exec. This script arrives on standard input, so that a `pgrep -f` in the command never
# matches the shell. muster_errors is the descriptor for the command's standard error. muster_marker is
# printed only after a success, because an exec that is cut between the API server and the kubelet can also be
# reported as a success.
exec 3<&0 4>&2 </dev/null 2>/dev/null
muster_stopped=
trap 'muster_stopped=1' TERM
(
  trap '' TERM
  read -r _ <&3
  kill -s TERM -- -$$
  sleep 3
  kill -s KILL -- -$$
) >/dev/null 4>&- &
(exec "$@" 2>&"${muster_errors:?}" 3<&- 4>&-)
muster_code=$?
[ "$muster_stopped" ] && wait $!
kill -s KILL $!
wait $!
[ $muster_code = 0 ] && echo "${muster_marker:?}"
exit $muster_code
