#!/bin/bash
# Runs a container's `args` or `rawScript`. Launchers are given this script and never those words, since each of them
# takes some text for its own, as mpirun does a colon and Flux does double braces.
# Usage: exact.sh POSITION
# shellcheck disable=SC2034 # The file with the words uses it.
muster_files=${BASH_SOURCE[0]%/*}
# shellcheck source=/dev/null
source "$muster_files/words.$1"
type -P -- "$1" >/dev/null || [[ -e $1 ]] || { printf 'muster: %s: command not found in the image or the working directory\n' "$1" >&2 && exit 127; }
exec -- "$@"
