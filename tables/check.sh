#!/usr/bin/env bash
# Fails unless every entry of the built-in table was checked on today's source. Run it before a release.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh

build firtune_tests
build/bin/firtune_tests --gtest_also_run_disabled_tests --gtest_filter='BuiltinTable.*'
