#!/bin/sh
# Runs `casewright gen` as a Slurm job array, and merges the shards when the array has ended.
#
#     slurm.sh SHARDS OUTPUT GEN_ARGUMENTS...
#     slurm.sh 16 casewright -p build --time 10m
#
# Run it in the project's folder, which the nodes must share. sbatch takes further options from its
# own variables, such as SBATCH_PARTITION and SBATCH_TIMELIMIT. CPUS is the cores for each shard.
# It waits, and exits as `merge` does. Shards and logs go to a new folder in OUTPUT-shards.
set -eu

if [ $# -lt 3 ]; then
    echo "usage: $0 SHARDS OUTPUT GEN_ARGUMENTS..." >&2
    exit 2
fi
shards=$1 output=${2%/} cpus=${CPUS:-1}
shift 2
# A folder for each run, so that an earlier run's shard cannot stand in for one that failed.
mkdir -p "$output-shards"
work=$(mktemp -d "$output-shards/run-XXXXXX")
echo "shards and logs are in $work"

# Slurm sends SIGTERM a minute before the time limit; `gen` then writes what it has found.
array=$(sbatch --parsable --job-name=casewright --array="1-$shards" --cpus-per-task="$cpus" \
    --signal=B:TERM@60 --output="$work/%a.log" /dev/stdin "$shards" "$work" "$@" <<'JOB'
#!/bin/sh
shards=$1 work=$2
shift 2
exec casewright gen --shard "$SLURM_ARRAY_TASK_ID/$shards" --jobs "$SLURM_CPUS_PER_TASK" \
    -o "$work/$SLURM_ARRAY_TASK_ID" "$@"
JOB
)

# After any ending, so that a shard which failed is named.
set --
for shard in $(seq "$shards"); do
    set -- "$@" "$work/$shard"
done
status=0
sbatch --quiet --wait --job-name=casewright-merge --dependency="afterany:${array%%;*}" \
    --cpus-per-task="$cpus" --output="$work/merge.log" /dev/stdin -o "$output" "$@" <<'JOB' || status=$?
#!/bin/sh
exec casewright merge --jobs "$SLURM_CPUS_PER_TASK" "$@"
JOB
cat "$work/merge.log"
exit "$status"
