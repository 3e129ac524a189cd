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
programs() {
  grep -rl '^#!/bin/' "$@" --include='*.sh' --include=run
}
minicluster=src/minicluster
programs .ci scripts src --exclude-dir=minicluster | xargs shellcheck --check-sourced
# In a pod, a runtime's scripts are in one folder with the shared ones.
for runtime in "$minicluster"/runtimes/*/pod; do
  programs "$minicluster/pod" "$runtime" |
    xargs shellcheck --check-sourced --source-path="$minicluster/pod:$minicluster/pod/remote:$minicluster/pod/files:$runtime"
done
# The CLI sends this script to a pod, where it finds the others.
shellcheck --source-path="$minicluster/pod:$minicluster/pod/files" "$minicluster/cli/files/read-files.sh"
# The fake launcher of the tests is checked as a runtime's would be.
shellcheck --exclude=SC2154 test/support/fake-launcher.sh
shellcheck test/support/marking-task.sh
# These are sourced only where a runtime has one, so no script names them.
find "$minicluster/runtimes" -name variables.sh -print0 | xargs -0 shellcheck --exclude=SC2034,SC2154
echo "Lint and type check passed."
