#!/bin/bash
# Lint, type check, unit tests, and cluster tests on a sandbox of their own. Arguments go to vitest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
# Lint gets the time that the tests spend waiting, and says nothing until it is done.
{
  said=$(nice bash scripts/lint.sh 2>&1) || is_bad=1
  echo "$said"
  [[ ! ${is_bad-} ]]
} &
lint=$!
status=0
npx vitest run "$@" || status=$?
if ! wait "$lint"; then
  echo "Lint failed: see above, or run npm run lint." >&2
  status=1
fi
exit "$status"
