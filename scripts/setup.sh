# shellcheck shell=bash
# Sourced by the npm scripts: installs the dependencies if they are missing or out of date, and builds.
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
if [[ ! -e node_modules/.package-lock.json || package-lock.json -nt node_modules/.package-lock.json ]]; then
  echo "Installing dependencies" >&2
  npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error >&2
fi
npm run --silent build
