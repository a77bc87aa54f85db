#!/usr/bin/env bash
# Builds the manual into a site with search, in build/site or in FOLDER. A warning is an error.
#   scripts/docs.sh [FOLDER]
set -euo pipefail
site=$(realpath -m "${1:-$(dirname "$0")/../build/site}")
cd "$(dirname "$0")/.."
source scripts/setup.sh

need_python docs -r docs/requirements.txt
"$tools_dir/docs/bin/sphinx-build" --quiet --fail-on-warning --conf-dir docs . "$site"
echo "The manual starts at $site/docs/index.html"
