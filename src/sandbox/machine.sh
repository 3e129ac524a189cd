#!/bin/bash
# This script is process 1 of each machine in a sandbox. It runs in new namespaces, so the host sees none of its changes.
# Usage: machine.sh NAME BRIDGE MAC ADDRESSES SERVICE_RANGES CGROUP_HIERARCHIES SUPERVISOR...
# An argument with a plural name is a list of words.
set -euo pipefail
name=$1 bridge=$2 mac=$3 addresses=$4 service_ranges=$5 hierarchies=$6
shift 6

hostname "$name"
mkdir -p lib logs/node sysctl
mount -t tmpfs -o mode=755 tmpfs /run
mount --bind lib /var/lib
mount --bind logs/node /var/log

if [[ $hierarchies ]]; then
  # Mounting the hierarchies again shows only this machine's cgroups. In a user namespace the host's mounts cannot be
  # removed, so they are only covered.
  umount --recursive /sys/fs/cgroup 2>/dev/null || true
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  for controllers in $hierarchies; do
    if [[ $controllers == v2 ]]; then
      mount -t cgroup2 cgroup2 /sys/fs/cgroup
    else
      mkdir "/sys/fs/cgroup/${controllers#name=}"
      mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/${controllers#name=}"
    fi
  done
else
  # This machine has no cgroups of its own, so any that runc made would be left on the host.
  for folder in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
    mount -o remount,bind,ro "$folder"
  done
fi

# Volumes reach containers by mount propagation, which `unshare` turned off. Turning it on again here does not
# reconnect these mounts to the host's.
mount --make-rshared /

# The kubelet requires these sysctl values, but setting them would change the host. So plain files with the
# values are mounted over the real ones. A new boot id tells the kubelet that its machine has rebooted.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000 \
  kernel/random/boot_id="$(</proc/sys/kernel/random/uuid)"; do
  key=${setting%=*}
  echo "${setting#*=}" >"sysctl/${key##*/}"
  mount --bind "sysctl/${key##*/}" "/proc/sys/$key"
done

ip link set lo up
# The bridge gets a fixed MAC address. Otherwise it takes a pod's, and changes it as pods come and go.
ip link add "$bridge" address "$mac" type bridge
ip link set "$bridge" up
echo 1 >/proc/sys/net/ipv4/ip_forward
for address in $addresses; do
  if [[ $address == *:* ]]; then
    echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
    ip address add "$address" dev "$bridge" nodad
  else
    ip address add "$address" dev "$bridge"
  fi
done
for range in $service_ranges; do
  ip route add "$range" dev "$bridge"
done

# bash stays as process 1, and does not exec, so that it reaps orphaned containerd shims.
"$@" &
wait $!
