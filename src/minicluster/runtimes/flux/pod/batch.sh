#!/bin/bash
# Submits a batch script to Flux, waits for it, gathers its output, and exits with its exit code.
# Usage: batch.sh SCRIPT OPTION...
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"

# A line's files are written in the first pod of its job. Those that the lead lacks are copied to it.
gather_line_files() {
  local rank file
  # shellcheck disable=SC2016
  timeout 30 flux exec -l --dir=/ -r all -x 0 /bin/bash -pc 'cd "$0" && printf "%s\n" job-*.out job-*.err' "$FLUX_OUTPUT_DIR" |
    while read -r rank file; do
      [[ $file != *[*/]* && ! -e $FLUX_OUTPUT_DIR/$file ]] || continue
      # shellcheck disable=SC2094 # The file that is read is in another pod.
      flux exec --dir=/ -r "${rank%:}" cat "$FLUX_OUTPUT_DIR/$file" </dev/null >"$FLUX_OUTPUT_DIR/$file"
    done
} </dev/null 2>/dev/null

print_line_files() {
  local line last=-1 file
  for file in "$FLUX_OUTPUT_DIR"/job-*.out; do
    [[ $file =~ job-([0-9]+)\.out$ ]] && ((BASH_REMATCH[1] > last)) && last=${BASH_REMATCH[1]}
  done
  for ((line = 0; line <= last; line++)); do
    file=$FLUX_OUTPUT_DIR/job-$line
    [[ -s $file.out || -s $file.err ]] || continue
    [[ ${muster[quiet]} ]] || echo "muster: the output of line $line:"
    cat "$file.out"
    [[ ! -s $file.err ]] || cat "$file.err" >&2
  done
}

# When the work is stopped, this goes on until the job has ended.
trap : "${muster[stopSignal]}"
muster_folder=.
[[ -w $muster_folder ]] || muster_folder=${1%/*}
muster_id=$(flux batch --output="$muster_folder/flux-{{id}}.out" --conf="$muster_files/stopping.toml" "${@:2}" --flags waitable "$1") || exit
muster_id=${muster_id##*$'\n'}
flux job status "$muster_id"
muster_status=$?
gather_line_files
[[ ${muster[logsAreKept]} ]] || print_line_files
if ((muster_status != 0)); then
  echo "muster: the batch job failed; its output ends:" >&2
  tail -n 20 "$muster_folder/flux-$muster_id.out" >&2
fi
exit "$muster_status"
