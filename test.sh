#!/usr/bin/env bash
# Sets up, builds, and runs the tests. Those that need a GPU skip where there is none.
#   ./test.sh           the C++ tests, with the host emulation and the NVRTC compile tests
#   ./test.sh --full    also the tests that need PyTorch, TensorFlow, Chromium or Slurm, which it installs,
#                       and those that build the packages
#   ./test.sh --quick   the C++ tests that are neither slow nor need a GPU; with --full, such Python tests too
#   ./test.sh --gpu     only the tests that need a GPU, in C++ and in Python
set -euo pipefail
cd "$(dirname "$0")"
source scripts/setup.sh

python="$tools_dir/tests/bin/python"
run_ctest() { ctest --test-dir build --output-on-failure --parallel "$(nproc)" "$@"; }
run_pytest() { "$python" -m pytest -ra "$@"; }
in_parallel=(--numprocesses "$(nproc)" --maxprocesses 8 --dist loadfile)

run_quick_cpp_tests() {
  build firtune_tests
  run_ctest --label-exclude 'slow|gpu' --exclude-regex _NOT_BUILT
}

case $* in
  '')
    build all
    run_ctest
    ;;
  --full)
    build all
    run_ctest
    need_test_tools
    run_pytest "${in_parallel[@]}" -m 'not exclusive' tests/python
    run_pytest -m exclusive tests/python
    run_pytest tests/tensorflow # in a process without PyTorch
    run_pytest "${in_parallel[@]}" tests/package
    ;;
  --quick)
    run_quick_cpp_tests
    ;;
  '--quick --full' | '--full --quick')
    run_quick_cpp_tests
    need_test_tools
    run_pytest "${in_parallel[@]}" -m 'not slow and not gpu' tests/python
    ;;
  --gpu)
    build firtune_tests
    need_python tests "${test_requirements[@]}"
    PYTHON=$python scripts/test_gpu.sh
    ;;
  *)
    echo "usage: ./test.sh [--quick] [--full], or ./test.sh --gpu" >&2
    exit 2
    ;;
esac
