"""Shows how much of the tuned speed a program gets without tuning.

    python3 experiments/untuned.py WORKLOADS... --table TABLE

TABLE is what `firtune tune` wrote for those workloads on this device. They are timed with it, with no table
but the built-in one, and by the default rules alone.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

PROGRAM = (
    Path(os.environ.get("FIRTUNE_BUILD", Path(__file__).resolve().parent.parent / "build")) / "bin/firtune"
)


def firtune(*words: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "FIRTUNE_TABLE"}
    return subprocess.run(
        [PROGRAM, *words], env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def matches(*words: str) -> dict[str, str]:
    return {
        row["name"]: row["match"] for row in json.loads(firtune("explain", "--json", *words))["workloads"]
    }


def median_times(roles: str, *words: str) -> dict[str, float]:
    """By WORKLOAD/ROLE."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        firtune(
            "bench",
            *words,
            "-o",
            str(results),
            "--benchmark_repetitions=5",
            f"--benchmark_filter=/({roles})(/|$)",
        )
        rows = json.loads(results.read_text(encoding="utf-8"))["benchmarks"]
    return {
        row["run_name"].partition("/iterations:")[0]: row["real_time"]
        for row in rows
        if row.get("aggregate_name") == "median"
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="+")
    parser.add_argument("--table", required=True)
    arguments = parser.parse_args()

    with_table = [*arguments.workloads, "--table", arguments.table]
    if missing := [name for name, match in matches(*with_table).items() if match != "exact"]:
        parser.error(f"{arguments.table} has no entry for {missing[0]} on this device: tune it first.")
    found = matches(*arguments.workloads)
    tuned = median_times("selected", *with_table)
    untuned = median_times("selected|default", *arguments.workloads)

    shares = {
        role: {name: tuned[f"{name}/selected"] / untuned[f"{name}/{role}"] for name in found}
        for role in ("selected", "default")
    }
    for name, match in found.items():
        print(
            f"{name}  {match}  selected {shares['selected'][name]:.1%}  default {shares['default'][name]:.1%}"
        )
    print(", ".join(f"{count} {match}" for match, count in sorted(Counter(found.values()).items())))
    for role, of_each in shares.items():
        mean = statistics.geometric_mean(of_each.values())
        print(f"{role}: {mean:.1%} of the tuned speed, and at worst {min(of_each.values()):.1%}")


if __name__ == "__main__":
    main()
