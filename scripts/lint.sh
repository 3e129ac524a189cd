#!/bin/bash
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/node_modules/.cache/tools
PATH=$PWD/node_modules/.bin:$tools/bin:$PATH

# Other versions have other checks.
if [[ $(shellcheck --version 2>/dev/null) != *"version: 0.11."* ]]; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "lint needs shellcheck 0.11, or micromamba (or mamba or conda) to install it" >&2
    exit 1
  }
  "$conda" create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge shellcheck=0.11
  hash -r
fi

biome check
tsc
eslint
knip
npm run --silent generate -- --check
# The parts of the Batch's script share their variables, so they are checked through the file that sources them.
find .ci scripts src test \( -name '*.sh' -o -path .ci/run \) -type f -not -path 'src/infinispan/pod/*' -print0 |
  xargs -0 shellcheck --check-sourced src/infinispan/pod/main.sh
echo "Lint and type check passed."
