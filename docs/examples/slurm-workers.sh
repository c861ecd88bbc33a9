#!/usr/bin/env bash
# Sixteen workers with a GPU each. They leave after ten idle minutes, and give their jobs back if they are pre-empted.
#
#   sbatch docs/examples/slurm-workers.sh /opt/warpsmith/build/warpsmith tls://head.example.com:4222
#
#SBATCH --job-name=warpsmith-worker
#SBATCH --array=1-16
#SBATCH --gpus=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=32G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60
# Slurm would otherwise pass on your whole environment, the models' keys included.
#SBATCH --export=PATH,HOME,CUDA_HOME,NATS_CREDS,NATS_CA
set -euo pipefail

program=${1:?name the warpsmith program}
server=${2:?name the NATS server}

# The cache of builds belongs on the node's own disk.
export WARPSMITH_HOME=${TMPDIR:-/tmp}/warpsmith-$UID
exec "$program" worker --nats "$server" --device gpu --jobs "$SLURM_CPUS_PER_TASK" --max-idle 10m
