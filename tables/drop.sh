#!/usr/bin/env bash
# drop.sh FAMILY...: takes those families' entries out of the built-in table. It needs no GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
: "${1:?Name the families whose entries are to go.}"

need_packages jq
build firtune
jq '.devices[].entries |= map(select(.family | IN($ARGS.positional[]) | not))' tables/h100.json \
  --args "$@" >build/kept.json
rm -f build/dropped.json
build/bin/firtune merge build/kept.json -o build/dropped.json
mv build/dropped.json tables/h100.json
