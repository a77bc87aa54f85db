"""Runs the built programs, and makes their inputs."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FIRTUNE_BUILD", ROOT / "build")).resolve()
FIRTUNE = BUILD / "bin" / "firtune"

# Each is syntax to HTML, Markdown, XML or a terminal.
AWKWARD = [
    "<script>document.title='run'</script>",
    "</script><!--<img src=x>",
    "a|b",
    "]]>",
    '`*_[x](y)_* &amp; @you "é"',
]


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


def firtune(*words, status=0):
    done = run(FIRTUNE, *words)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def write_workloads(path, workloads):
    return write_json(path, {"workloads": workloads})


def write_named_blurs(path, names):
    sizes = range(16, 16 + len(names))
    return write_workloads(
        path, [blur | {"name": name} for blur, name in zip(blurs(sizes), names, strict=True)]
    )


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
