#!/bin/bash -p
# Every torchrun runs this in place of Python, wherever it was started. This checks that all of them have formed one
# group, and runs torchrun's own Python.
muster_python=$MUSTER_PYTHON_EXEC
unset MUSTER_PYTHON_EXEC PYTHON_EXEC
# Other programs read PYTHON_EXEC too.
[[ $TORCHELASTIC_RUN_ID ]] || exec "${muster_python:-python}" "$@"
[[ $muster_python ]] || IFS= read -r -d '' muster_python <"/proc/$PPID/cmdline"

muster_refuse() {
  echo "muster: $1" >&2
  exit 1
}

if ((MUSTER_TASKS > MUSTER_PODS)); then
  # Muster did not see the launcher, so each task has started one, and each of those takes itself for a node.
  ((GROUP_WORLD_SIZE == MUSTER_TASKS && LOCAL_WORLD_SIZE == 1)) ||
    muster_refuse "each of a pod's tasks has started a torchrun of its own; run torchrun by name, in the command or in its script"
  export LOCAL_RANK=$MUSTER_LOCAL_TASK LOCAL_WORLD_SIZE=$MUSTER_LOCAL_TASKS
elif ((GROUP_WORLD_SIZE != MUSTER_PODS)); then
  muster_refuse "torchrun spans $GROUP_WORLD_SIZE of $MUSTER_PODS pods; leave out --standalone and --nnodes"
fi
[[ ! $MUSTER_TASKS ]] || exec "$muster_python" "$@"
exec "$BASH" -p "${BASH_SOURCE[0]%/*}/task.sh" direct "$muster_python" "$@"
