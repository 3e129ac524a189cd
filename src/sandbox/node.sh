#!/bin/bash
# This script is process 1 of a sandbox. It runs in new namespaces, so the host sees none of its changes.
# Usage: node.sh BRIDGE ADDRESS SERVICE_RANGE SUPERVISOR...
set -euo pipefail
bridge=$1 address=$2 services=$3
shift 3

hostname sandbox
mkdir -p lib logs/node sysctl
mount -t tmpfs -o mode=755 tmpfs /run
mount --bind lib /var/lib
mount --bind logs/node /var/log
# Volumes reach containers by mount propagation, which `unshare` turned off. Turning it on again here does not
# reconnect these mounts to the host's.
mount --make-rshared /

# The kubelet requires these sysctl values, but setting them would change the host. So plain files with the
# values are mounted over the real ones.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  name=${setting%=*}
  echo "${setting#*=}" >"sysctl/${name##*/}"
  mount --bind "sysctl/${name##*/}" "/proc/sys/$name"
done

ip link set lo up
# The bridge gets a fixed MAC address. Otherwise it takes a pod's, and changes it as pods come and go.
ip link add "$bridge" address 02:00:0a:58:00:01 type bridge
ip address add "$address" dev "$bridge"
ip link set "$bridge" up
ip route add "$services" dev "$bridge"
echo 1 >/proc/sys/net/ipv4/ip_forward

# bash stays as process 1, and does not exec, so that it reaps orphaned containerd shims.
"$@" &
wait $!
