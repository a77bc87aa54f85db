"""Where the built programs are, and small workload files for them."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FIRTUNE_BUILD", ROOT / "build")).resolve()
FIRTUNE = BUILD / "bin" / "firtune"


def run(*words, **options):
    return subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)


def succeed(*words, **options):
    done = run(*words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def blurs(sizes):
    return [
        {"name": f"blur-{size}", "op": "upfirdn2d", "shape": [1, 1, size, size], "filter_shape": [2, 2]}
        for size in sizes
    ]


def write_workloads(path, workloads):
    path.write_text(json.dumps({"workloads": workloads}))
    return path
