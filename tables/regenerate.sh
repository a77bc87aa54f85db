#!/usr/bin/env bash
# Tunes the built-in table anew, on an H100. Run it again to go on after an interruption.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh

need_packages python3
build firtune
python3 tables/grid.py >build/grid.json
rm -f build/h100.json
build/bin/firtune tune build/grid.json --device cuda --thin -o build/h100.json
cp build/h100.json tables/h100.json
