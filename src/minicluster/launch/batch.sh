#!/bin/bash
# Runs a batch script, and exits as it did.
# Usage: batch.sh SCRIPT OPTION...
folder=.
[[ -w $folder ]] || folder=${1%/*}
id=$(flux batch --output="$folder/flux-{{id}}.out" "${@:2}" --flags waitable "$1") || exit
id=${id##*$'\n'}
flux job status "$id" && exit
status=$?
echo "muster: the batch job failed; its output ends:" >&2
tail -n 20 "$folder/flux-$id.out" >&2
exit "$status"
