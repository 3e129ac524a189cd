#!/bin/bash
# Lint, type check, unit tests, then cluster tests on a sandbox of their own. Arguments go to vitest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
bash scripts/lint.sh
npx vitest run "$@"
