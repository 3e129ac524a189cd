#!/bin/bash -p
# torchrun runs this in place of Python. It runs torchrun's own Python as a task.
if [[ ${GROUP_WORLD_SIZE:-$MUSTER_PODS} != "$MUSTER_PODS" ]]; then
  echo "muster: torchrun spans $GROUP_WORLD_SIZE of $MUSTER_PODS pods; leave out --standalone and --nnodes" >&2
  exit 1
fi
muster_python=$MUSTER_PYTHON_EXEC
[[ $muster_python ]] || IFS= read -r -d '' muster_python <"/proc/$PPID/cmdline"
unset MUSTER_PYTHON_EXEC PYTHON_EXEC
exec "$BASH" -p "${BASH_SOURCE[0]%/*}/task.sh" direct "$muster_python" "$@"
