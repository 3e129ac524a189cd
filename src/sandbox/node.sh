#!/bin/bash
# Process 1 of a sandbox, in fresh namespaces: nothing done here is seen by the host.
# Usage: node.sh BRIDGE ADDRESS SERVICE_RANGE SUPERVISOR...
set -euo pipefail
bridge=$1 address=$2 services=$3
shift 3

hostname sandbox
mkdir -p lib logs/node sysctl
mount -t tmpfs -o mode=755 tmpfs /run
mount --bind lib /var/lib
mount --bind logs/node /var/log
# Volumes reach containers by mount propagation, which the private root has just cut off from the host.
mount --make-rshared /

# kubelet insists on these values, which are global to the kernel. It is shown plain files instead.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  name=${setting%=*}
  echo "${setting#*=}" >"sysctl/${name##*/}"
  mount --bind "sysctl/${name##*/}" "/proc/sys/$name"
done

ip link set lo up
# A fixed hardware address: a bridge otherwise takes that of a pod, and changes it as pods come and go.
ip link add "$bridge" address 02:00:0a:58:00:01 type bridge
ip address add "$address" dev "$bridge"
ip link set "$bridge" up
ip route add "$services" dev "$bridge"
echo 1 >/proc/sys/net/ipv4/ip_forward

# Staying as process 1, bash reaps the container shims that their parents leave behind.
"$@" &
wait $!
