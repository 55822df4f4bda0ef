#!/bin/sh
# Runs a command while a private one-node Slurm is up, to try slurm.sh without a cluster.
#
#     apt install slurmctld slurmd slurm-client munge iproute2
#     sudo env PATH="$PATH" one-node-slurm.sh slurm.sh 4 casewright src/queue.c
#
# The daemons get a network of their own with only loopback, and end with the command.
set -eu

if [ "${1:-}" != --inside ]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" --inside "$@"
fi
shift
ip link set lo up
# The resolver gives no IPv4 answers to a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod 755 "$state"
export SLURM_CONF="$state/slurm.conf"
cat > "$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=${NODE_CPUS:-$(nproc)}
PartitionName=all Nodes=localhost Default=YES
CONF

mungekey --create --keyfile="$state/munge.key"
munged --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munged.pid" \
    --seed-file="$state/munged.seed" --log-file="$state/munged.log"
slurmctld
slurmd
"$@"
