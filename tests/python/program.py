"""Runs the firtune program, and makes its inputs."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIRTUNE = ROOT / os.environ.get("FIRTUNE_BUILD", "build") / "bin" / "firtune"

# Each is syntax to HTML, Markdown, XML or a terminal.
AWKWARD = [
    "<script>document.title='run'</script>",
    "</script><!--<img src=x>",
    "a|b",
    "]]>",
    '`*_[x](y)_* &amp; @you "é"',
]


def firtune(*words, status=0):
    done = subprocess.run([FIRTUNE, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def write_workloads(path, names):
    problem = {"op": "upfirdn2d", "filter_shape": [2, 2]}
    workloads = [{"name": name, "shape": [1, 2, 16, 16 + i], **problem} for i, name in enumerate(names)]
    return write_json(path, {"workloads": workloads})


def write_results(path, times, **context):
    """As `firtune bench` would. `times` has microseconds by workload; stock takes 400, the floor 50."""
    rows = [
        {
            "name": f"{name}/{role}/iterations:1/manual_time",
            "real_time": time * (1 + i / 2000),
            "time_unit": "us",
        }
        for name, selected in times.items()
        for role, time in [("selected", selected), ("stock", 400), ("default", 150), ("floor", 50)]
        for i in range(20)
    ]
    context = {"firtune_results_version": "1", "device": "A GPU", **context}
    return write_json(path, {"context": context, "benchmarks": rows})
