#!/usr/bin/env bash
# Runs the linters on all code, tests too; a warning is an error. Needs the build that ./test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh

need_packages git clang-format-14 clang-tidy-14 shellcheck
need_python lint ruff==0.17.8 mypy==2.5.0
need_python tests "${test_requirements[@]}"
python="$tools_dir/tests/bin/python"
export PATH="$tools_dir/lint/bin:$PATH"

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
tidy() {
  xargs -0 -I '{}' -P "$(nproc)" clang-tidy-14 --quiet '{}' "$@" 2>&1 |
    { grep --line-buffered -v ' warnings\? generated\.$' || true; }
}

files '*.c' '*.cpp' '*.h' '*.hpp' '*.cuh' | xargs -0 clang-format-14 --dry-run --Werror
files '*.sh' '*.sbatch' .ci/run | xargs -0 shellcheck --external-sources
ruff check .
ruff format --check .
files '*.py' ':!tests/' | xargs -0 --no-run-if-empty mypy --strict --python-executable "$python"
# The build does not compile the TensorFlow op, so it has no flags for it.
tensorflow=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/tensorflow/include
files 'bindings/tensorflow/*.cpp' | tidy -- -std=c++17 -DNDEBUG -Iselector/include -isystem "$tensorflow" &
files '*.cpp' ':!bindings/tensorflow/' | tidy -p build --extra-arg=-Wno-unknown-warning-option
wait $!
echo "The linters found nothing."
