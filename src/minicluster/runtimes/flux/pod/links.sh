# shellcheck shell=bash

# Older releases of the Flux Operator kept Flux's files under view/, and users' hooks still use those paths. This links
# them to the files under config/. It links folders, because a hook may replace a file by moving another over it.
muster_link_layouts() {
  local old=${muster[base]}/view new=${muster[base]}/config
  rm -rf "${old:?}"/{etc/flux/config,etc/flux/system,run/flux,curve,var/lib/flux} &&
    mkdir -p "$old"/{etc/flux,run,var/lib} &&
    ln -s "$new"/etc/flux/{config,system} "$old/etc/flux" &&
    ln -s "$new/run/flux" "$old/run" && ln -s "$new/curve" "$old" && ln -s "$new/var/lib/flux" "$old/var/lib" || return
  : >"${muster[base]}/flux-operator-done.txt"
}
