#!/usr/bin/env bash
# Fuzzes the three readers, one after another: tests/fuzz/run.sh [SECONDS each, default 600]
# Needs clang and its sanitizer libraries. Inputs that fail are left in the build folder's fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${FIRTUNE_BUILD:-build}/fuzz

cmake -B "$build" -G Ninja --log-level=WARNING -DFIRTUNE_CUDA=OFF -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS="-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake --build "$build" --target fuzz_workloads fuzz_table fuzz_journal

for reader in workloads table journal; do
  mkdir -p "$build/corpus/$reader"
  cp tests/fuzz/seeds/"$reader"* "$build/corpus/$reader"
  "$build/bin/fuzz_$reader" "$build/corpus/$reader" -dict=tests/fuzz/words.dict -max_len=2048 -timeout=60 \
    -max_total_time="${1:-600}" -artifact_prefix="$build/$reader-"
done
