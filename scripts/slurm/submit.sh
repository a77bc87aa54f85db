#!/usr/bin/env bash
# Tunes on a Slurm cluster: a job array with a task per shard, then a merge that waits for all of them.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

refuse() {
  cat >&2 <<END
submit.sh: $1
usage: submit.sh [SBATCH_OPTION...] -- SHARDS TABLE WORKLOADS... [TUNE_FLAG...]
  The options are for the tuning tasks, such as --gpus=1. FIRTUNE names the program.
END
  exit 2
}

options=()
while (($# > 0)) && [[ $1 != -- ]]; do
  options+=("$1")
  shift
done
(($# >= 4)) || refuse "expected --, then SHARDS, TABLE and WORKLOADS."
shards=$2 table=$3
shift 3
[[ $shards =~ ^[1-9][0-9]*$ ]] || refuse "SHARDS is \"$shards\"; expected a number from 1."
[[ -d $(dirname "$table") ]] || refuse "TABLE is \"$table\"; expected a file in a folder that exists."
firtune=$(command -v "${FIRTUNE:-$here/../../build/bin/firtune}") || refuse "firtune was not found; build it, or set FIRTUNE."
firtune=$(readlink -f "$firtune")

# Each number of shards has its own folder, so that no task finds the entries of another split.
folder=$table.shards-$shards
mkdir -p "$folder"
logs=${folder//%/%%}

# --parsable gives "ID" or "ID;CLUSTER".
array=$(sbatch --parsable --array="0-$((shards - 1))" --output="$logs/%a.log" "${options[@]}" \
  "$here/tune.sbatch" "$firtune" "$shards" "$folder" "$@")
# The merge can wait only for a job of its own cluster.
cluster=()
[[ $array != *\;* ]] || cluster=(--clusters="${array#*;}")
array=${array%%;*}
echo "tune: job array $array"
merge=$(sbatch --parsable --dependency="afterok:$array" --output="$logs/merge.log" "${cluster[@]}" \
  "$here/merge.sbatch" "$firtune" "$shards" "$folder" "$table")
echo "merge: job ${merge%%;*}"
