#!/usr/bin/env bash
# Sets up, builds, and runs the tests. Those that need a GPU skip where there is none.
#   ./test.sh          the C++ tests, with the host emulation and the NVRTC compile tests
#   ./test.sh --full   also the tests that need PyTorch, TensorFlow, Chromium or Slurm, which it installs,
#                      and those that build the packages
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
  need_packages chromium chromium-driver slurm-wlm munge libbenchmark-tools
  need_python tests "${test_requirements[@]}"
  # Debian has no actionlint. Without micromamba, or one on the PATH, its test skips.
  PATH+=":$tools_dir/conda/bin"
  if ! command -v actionlint >/dev/null && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$tools_dir/conda" --channel conda-forge actionlint
  fi
  "$tools_dir/tests/bin/python" -m pytest -ra tests/python
  # In a process of their own, apart from PyTorch.
  "$tools_dir/tests/bin/python" -m pytest -ra tests/tensorflow
  "$tools_dir/tests/bin/python" -m pytest -ra tests/package
fi
