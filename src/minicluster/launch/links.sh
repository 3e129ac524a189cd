# shellcheck shell=bash

# Makes the older paths, under view/, reach the files under config/. Folders are linked, not files,
# since hooks replace a file by moving another over it.
muster_link_layouts() {
  local folder old=${muster[base]}/view
  mkdir -p "$old/etc/flux" "$old/run" "$old/var/lib" || return
  for folder in etc/flux/config etc/flux/system run/flux curve var/lib/flux; do
    rm -rf "${old:?}/$folder" && ln -s "${muster[base]}/config/$folder" "$old/$folder" || return
  done
  : >"${muster[base]}/flux-operator-done.txt"
}
