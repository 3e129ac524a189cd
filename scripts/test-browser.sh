#!/bin/bash
# Tests the pages of `muster report` in Chromium, which it first installs if need be. Arguments go to vitest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
missing=()
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || missing+=(chromium fonts-dejavu-core)
# This turns the printed page into pixels.
command -v pdftoppm >/dev/null || missing+=(poppler-utils)
if ((${#missing[@]} > 0)); then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "The browser tests need these packages, which root can install on Debian: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
fi
npx vitest run --project browser "$@"
