#!/usr/bin/env bash
# One shard; see submit.sh. A task that is pre-empted starts here again, and firtune picks up from its journal.
#SBATCH --job-name=firtune
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
firtune=$1 shards=$2 folder=$3
shift 3
exec "$firtune" tune "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --output "$folder/$SLURM_ARRAY_TASK_ID.json"
