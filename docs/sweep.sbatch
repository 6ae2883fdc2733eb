#!/bin/bash
# Starts Ray on all nodes of a Slurm job, and runs a sweep or a grid there. Submit it with your environment active:
#
#   sbatch --nodes 4 --gpus-per-node 4 --cpus-per-task 32 --time 4:00:00 docs/sweep.sbatch \
#       python launch.py sweep vlgnet_tacos --data "$SCRATCH/tacos" --results "$SCRATCH/results"
#
#SBATCH --job-name momentbench --ntasks-per-node 1
#SBATCH --mem-per-cpu 4G
#SBATCH --requeue --signal B:TERM@60 --open-mode append
set -euo pipefail

start_ray() {
    # Ray would take the whole machine's memory for the job's. Slurm gives that in MiB, and 0 means all.
    local mib=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SRUN_CPUS_PER_TASK))}
    ((mib == 0)) || set -- "$@" --memory $((mib * 1024 * 1024))
    # With ports of the system's choosing, several jobs can share a node.
    exec ray start --block --node-ip-address "$(own_address)" --min-worker-port 0 --max-worker-port 0 \
        --dashboard-agent-listen-port 0 --object-store-memory 500000000 "$@"
}

own_address() {
    local name
    name=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
    python -c 'import socket, sys; print(socket.gethostbyname(sys.argv[1]))' "$name"
}

export -f start_ray own_address
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_TMPDIR=/tmp/ray-$UID-$SLURM_JOB_ID  # Ray's sockets need a short path.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}
host=$(own_address)
port=$(python -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')

# Only our own processes are ended. `ray stop` would end those of other jobs too.
trap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT

# The head runs no trial. This file in its home keeps it from asking cloud metadata addresses where it runs.
mkdir -p "$RAY_TMPDIR/home"
echo '{}' > "$RAY_TMPDIR/home/ray_bootstrap_config.yaml"
HOME=$RAY_TMPDIR/home start_ray --head --port "$port" --num-cpus 0 --num-gpus 0 --include-dashboard false > /dev/null &
head=$!
until ray health-check --address "$host:$port" 2> /dev/null; do
    kill -0 "$head"
    sleep 1
done

# shellcheck disable=SC2016
srun --kill-on-bad-exit=0 bash -c \
    'start_ray --address "$0" --num-cpus "$SRUN_CPUS_PER_TASK" --temp-dir "$RAY_TMPDIR/$SLURM_PROCID" > /dev/null' \
    "$host:$port" &

"$@" --address "$host:$port" --wait-for-nodes 600 &
wait $!
