#!/usr/bin/env bash
# Runs every GPU family under compute-sanitizer, on the cases of the host emulation. Needs a GPU.
#   scripts/sanitize.sh [BUILD_DIR]
set -euo pipefail
tests="${1:-$(dirname "$0")/../build}/bin/firtune_tests"
cases=--gtest_filter=Gpu.EveryFamilyStaysInsideItsOperands

# A plain run first fills the compile cache, and shows that the test is not being skipped.
"$tests" "$cases" | grep -F '[  PASSED  ] 1 test'
for tool in memcheck racecheck; do
  compute-sanitizer --tool "$tool" --error-exitcode 1 --kernel-name-exclude kns=firtune_check \
    "$tests" "$cases" --gtest_brief=1
done
