#!/usr/bin/env bash
# Sets up, builds, and runs the tests. Those that need a GPU skip where there is none.
#   ./test.sh          the C++ tests, with the host emulation and the NVRTC compile tests
#   ./test.sh --full   also the tests that need PyTorch, Chromium or Slurm
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh

if [[ $# -gt 0 && $* != --full ]]; then
  echo "usage: ./test.sh [--full]" >&2
  exit 2
fi

build all
# One at a time on a GPU, since some tests fill its memory.
jobs=$(nproc)
[[ ! -e /dev/nvidiactl ]] || jobs=1
ctest --test-dir build --output-on-failure --parallel "$jobs"

if [[ $* == --full ]]; then
  need_python tests -r tests/python/requirements.txt
  "$tools_dir/tests/bin/python" -m pytest -ra tests/python
fi
