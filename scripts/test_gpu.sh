#!/usr/bin/env bash
# Runs the tests that need a GPU, in C++ and in Python. It builds and installs nothing.
#   [FIRTUNE_BUILD=FOLDER] [PYTHON=python3] scripts/test_gpu.sh [PYTEST_ARGUMENTS...]
# FOLDER holds a build's bin/ and lib/. The Python needs PyTorch, NumPy, pytest and pytest-xdist.
set -euo pipefail
FIRTUNE_BUILD=$(realpath "${FIRTUNE_BUILD:-$(dirname "$0")/../build}")
export FIRTUNE_BUILD
cd "$(dirname "$0")/.."

# The other files may import packages that are not here.
mapfile -t files < <(grep -lzP 'def test_\w+\([^)]*\b(gpu|device)\b' tests/python/test_*.py)
pytest=("${PYTHON:-python3}" -m pytest -ra --durations=10 "$@" tests/gpu "${files[@]}")

# 5 is pytest's status where the arguments leave it no test.
status=0
OMP_NUM_THREADS=2 "${pytest[@]}" -m 'gpu and not exclusive' \
  --numprocesses "$(nproc)" --maxprocesses 12 --dist loadgroup || (($? == 5 && $# > 0)) || status=1
"${pytest[@]}" -m 'gpu and exclusive' || (($? == 5 && $# > 0)) || status=1
exit "$status"
