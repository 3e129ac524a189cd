# shellcheck shell=bash

# Makes the older paths, under view/, reach the files under config/. Folders are linked, not files,
# since hooks replace a file by moving another over it.
muster_link_layouts() {
  local old=${muster[base]}/view new=${muster[base]}/config
  rm -rf "${old:?}"/{etc/flux/config,etc/flux/system,run/flux,curve,var/lib/flux} &&
    mkdir -p "$old"/{etc/flux,run,var/lib} &&
    ln -s "$new"/etc/flux/{config,system} "$old/etc/flux" &&
    ln -s "$new/run/flux" "$old/run" && ln -s "$new/curve" "$old" && ln -s "$new/var/lib/flux" "$old/var/lib" || return
  : >"${muster[base]}/flux-operator-done.txt"
}
