#!/usr/bin/env bash
# Makes the default rules anew from sweeps on this machine's GPU.
#   rules/regenerate.sh [SECONDS [OPERATOR/FAMILY]]
# SECONDS is the longest that the sweeps may take. Given a family, it makes only that family's lines.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh

build firtune_rule_sweep
need_python rules numpy
python="$tools_dir/rules/bin/python"
"$python" experiments/draw_shapes.py --seed 1 --count 720 workloads/{upfirdn2d,bicubic_backward,interpolate}.json >build/like-resizes.json
"$python" experiments/draw_shapes.py --seed 1 --count 600 \
  workloads/{volumes,images,filtered_snake,filtered_lrelu,bias_act}.json >build/like-others.json
"$python" rules/draw.py --seed 1 --count 1400 build/like-{resizes,others}.json >build/rule-workloads.json
build/bin/firtune_rule_sweep build/rule-workloads.json "${1:-1800}" "${2:-}" >build/evidence.jsonl
"$python" rules/fit.py build/evidence.jsonl --only "${2:-}"
