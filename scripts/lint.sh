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
# A file without a #! line is checked with the scripts that source it.
grep -rl '^#!/bin/\|^# shellcheck shell=' .ci scripts src test --include='*.sh' --include=run | xargs shellcheck --check-sourced
echo "Lint and type check passed."
