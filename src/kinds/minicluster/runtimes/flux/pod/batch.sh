#!/bin/bash
# Submits a batch script to Flux, waits for it, and exits with its exit code.
# Usage: batch.sh SCRIPT OPTION...
set +p
muster_folder=.
[[ -w $muster_folder ]] || muster_folder=${1%/*}
id=$(flux batch --output="$muster_folder/flux-{{id}}.out" "${@:2}" --flags waitable "$1") || exit
id=${id##*$'\n'}
flux job status "$id" && exit
status=$?
echo "muster: the batch job failed; its output ends:" >&2
tail -n 20 "$muster_folder/flux-$id.out" >&2
exit "$status"
