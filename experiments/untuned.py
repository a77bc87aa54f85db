"""Shows how much of the tuned speed a program gets without tuning.

    python3 experiments/untuned.py WORKLOADS... --table TABLE

TABLE is what `firtune tune` wrote for those workloads on this device. They are timed with it, and by the
default rules in the same process.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

PROGRAM = (
    Path(os.environ.get("FIRTUNE_BUILD", Path(__file__).resolve().parent.parent / "build")) / "bin/firtune"
)


def firtune(*words: str) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "FIRTUNE_TABLE"}
    return subprocess.run(
        [PROGRAM, *words], env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def explain(*words: str) -> dict[str, dict[str, Any]]:
    return {row["name"]: row for row in json.loads(firtune("explain", "--json", *words))["workloads"]}


def explain_tuned(
    parser: argparse.ArgumentParser, table: Path | str, *workloads: str
) -> dict[str, dict[str, Any]]:
    """Refuses a table that lacks any of the workloads, where the default would meet itself."""
    tuned = explain(*workloads, f"--table={table}")
    if missing := [name for name, row in tuned.items() if row["match"] != "exact"]:
        parser.error(f"{table} has no entry for {missing[0]} on this device: tune it first.")
    return tuned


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

    tuned = explain_tuned(parser, arguments.table, *arguments.workloads)
    times = median_times("selected|default", *arguments.workloads, "--table", arguments.table)
    shares = defaultdict(list)
    for name, row in tuned.items():
        share = times[f"{name}/selected"] / times[f"{name}/default"]
        print(f"{name}  {share:.1%}")
        for group in row["problem"]["op"], "all":
            shares[group].append(share)
    for group, found in sorted(shares.items()):
        mean = statistics.geometric_mean(found)
        print(f"{group}: {mean:.1%} of the tuned speed, and at worst {min(found):.1%}")


if __name__ == "__main__":
    main()
