#!/usr/bin/env bash
# Sets up, builds, and tunes a few real workloads: on the GPU if there is one, else on the CPU.
# Leaves a table and a report in build/.
# Further arguments go to `firtune tune`, such as --device cpu.
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh

build firtune upsample
table=build/table.json
build/bin/firtune tune starter --output "$table" --budget 45 "$@"
echo "Run from it with FIRTUNE_TABLE=$PWD/$table, or try: build/bin/upsample $table"
build/bin/firtune report "$table" "$table.journal" --output build/report.html
