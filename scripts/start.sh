#!/bin/bash
# Runs an MPI job on four pods, in a sandbox that lasts as long as the job.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

sandbox() {
  node dist/muster.js sandbox "$@" --name start
}

trap 'sandbox down' EXIT
sandbox up >/dev/null || {
  # A boot that fails has said why, and has removed what it made. One that is interrupted has not.
  (($? > 128)) || trap - EXIT
  exit 1
}
exports=$(sandbox env)
eval "$exports"
if [[ $(sandbox status) == *localhost/muster/flux:dev* ]]; then
  echo "Running examples/hello-flux.yaml, under Flux" >&2
  node dist/muster.js run examples/hello-flux.yaml --timeout 300
else
  echo "No Flux is installed, so running examples/hello-mpich.yaml, under runtime: mpich" >&2
  node dist/muster.js run examples/hello-mpich.yaml --timeout 300
fi
