#!/bin/bash
# Runs a Slurm of four nodes, as process 1 of new network, pid, mount and UTS namespaces. It prints "ready", and ends
# when its standard input does. The kernel then ends every other process and frees the files, which are all on a tmpfs.
set -euo pipefail
if (($$ != 1)); then
  echo "This script changes mounts and addresses, so it runs only as process 1 of namespaces of its own." >&2
  exit 1
fi

mount -t tmpfs tmpfs /run
mkdir /run/slurm
cd /run/slurm
export SLURM_CONF=/run/slurm/slurm.conf

# Slurm resolves names with AI_ADDRCONFIG, which finds nothing while 127.0.0.1 is the only address.
ip link set lo up
ip address add 192.0.2.1/32 dev lo
printf '127.0.0.1 localhost\n192.0.2.1 login c-0 c-1 c-2 c-3\n' >hosts
printf 'passwd: files\ngroup: files\nhosts: files\n' >nsswitch.conf
mount --bind hosts /etc/hosts
mount --bind nsswitch.conf /etc/nsswitch.conf
hostname login

cat >slurm.conf <<'END'
ClusterName=cluster
SlurmctldHost=login
AuthType=auth/none
CredType=cred/none
MpiDefault=none
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU

# A long id is unlikely to be confused with anything else that a job prints.
FirstJobId=7654321

# Jobs start at once. A requeued job waits until its credential has expired, which by default takes two minutes.
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
AuthInfo=cred_expire=5

StateSaveLocation=/run/slurm/state
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdSpoolDir=/run/slurm/%n
SlurmdPidFile=/run/slurm/%n.pid
SlurmdLogFile=/run/slurm/%n.log

# The nodes claim more than this machine may have.
SlurmdParameters=config_overrides
NodeName=c-[0-3] Port=[7000-7003] CPUs=4 RealMemory=4096
PartitionName=main Nodes=ALL Default=YES
END

mkdir state c-{0..3}
slurmctld
for node in c-{0..3}; do
  unshare --uts sh -c "hostname $node && exec slurmd -N $node"
done

until [[ $(sinfo --noheader --format='%D %t') == "4 idle" ]]; do
  if ((SECONDS > 60)); then
    echo "Slurm's nodes did not come up." >&2
    tail -n 10 ./*.log >&2
    exit 1
  fi
  sleep 0.1
done
echo ready
while read -r; do :; done
