#!/usr/bin/env bash
# Joins the shards into the table; see submit.sh. It is cancelled if a shard fails.
#SBATCH --job-name=firtune-merge
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --kill-on-invalid-dep=yes
set -euo pipefail
firtune=$1 shards=$2 folder=$3 table=$4

# By name and not by a pattern, so that a missing shard is an error.
tables=()
for ((index = 0; index < shards; ++index)); do tables+=("$folder/$index.json"); done
exec "$firtune" merge "${tables[@]}" --output "$table" --prefer faster
