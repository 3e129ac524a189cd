#!/bin/bash
# The init containers of a pod with a view.
# Usage: flux-init.sh          in the view's image: copies Flux into the shared volume
#        flux-init.sh keep     in an application's image: adds its own /opt/software, which the copy covers
muster_files=${BASH_SOURCE[0]%/*}
source "$muster_files/common.sh"
source "$muster_files/links.sh"
base=${muster[base]}

fail() {
  echo "muster: $1" >&2
  echo "message=$1" >"${muster[reportFile]}"
  exit 1
}

if [[ $1 == keep ]]; then
  [[ ! -d /opt/software ]] || cp -RPf /opt/software/. "$base/software" ||
    fail "the image's own /opt/software could not be copied"
  exit 0
fi

[[ -x /opt/view/bin/flux ]] ||
  fail "the image is no Flux view: it has no /opt/view/bin/flux; if the application's image has Flux, set flux.container.disable"
rm -rf "$base/view" "$base/software"
cp -RPp /opt/view/. "$base/view" || fail "the view could not be copied"
cp -RPp /opt/software/. "$base/software" || fail "the view's /opt/software could not be copied"
# The containers that follow may run as other users.
find "$base/view" "$base/software" -type d -exec chmod a+w {} +
muster_link_layouts || fail "the view's folders could not be linked"
