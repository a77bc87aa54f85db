"""Shows what a table does to the speed of workloads that it was not tuned for.

    python3 experiments/other_workloads.py SUITES... --table TABLE [--also WORKLOADS...]

TABLE is what `firtune tune` wrote for the suites on this device. Each suite's entries in turn, and then all
of them, serve as the table for every other workload. A workload is timed only where that changes its kernel.
The status is 1 if one loses over 5%, or the mean loses.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from untuned import explain, explain_tuned, median_times

MAX_LOSS = 0.05


def times_over_default(names: list[str], *words: str) -> dict[str, float]:
    """Both are timed in one process, so what differs between processes cancels."""
    if not names:
        return {}
    times = median_times("selected|default", *words, *(f"--only={name}" for name in names))
    return {name: times[f"{name}/selected"] / times[f"{name}/default"] for name in names}


def write_part(table: Path, problems: list[Any], path: Path) -> None:
    whole = json.loads(table.read_text(encoding="utf-8"))
    for device in whole["devices"]:
        device["entries"] = [entry for entry in device["entries"] if entry["problem"] in problems]
    path.write_text(json.dumps(whole), encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--table", type=Path, required=True)
    parser.add_argument("--also", nargs="+", default=[], help="more workloads, which are in no table")
    arguments = parser.parse_args()

    workloads = [*arguments.suites, *arguments.also]
    explain_tuned(parser, arguments.table, *arguments.suites)
    untuned = explain(*workloads)
    parts = {suite: [row["problem"] for row in explain(suite).values()] for suite in arguments.suites}
    parts["all"] = [problem for part in parts.values() for problem in part]
    # Over the default rule's time, by workload and configuration.
    times: dict[tuple[str, str], float] = {}

    def measure(rows: dict[str, dict[str, Any]], *words: str) -> None:
        new = [name for name, row in rows.items() if (name, row["config"]) not in times]
        for name, time in times_over_default(new, *workloads, *words).items():
            times[name, rows[name]["config"]] = time

    passed = True
    for suite, problems in parts.items():
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "table.json"
            write_part(arguments.table, problems, table)
            chosen = explain(*workloads, f"--table={table}")
            outside = {name: row for name, row in chosen.items() if row["problem"] not in problems}
            changed = {name: row for name, row in outside.items() if row["config"] != untuned[name]["config"]}
            measure(changed, f"--table={table}")

        speeds = dict.fromkeys(outside, 1.0)
        for name, row in changed.items():
            speeds[name] = 1 / times[name, row["config"]]
            print(f"  {name}  {speeds[name]:.1%}  from {row['entry']['name']}")
        mean, worst = statistics.geometric_mean(speeds.values() or [1]), min(speeds.values(), default=1)
        print(
            f"{suite}: {len(changed)} of {len(outside)} other workloads change; "
            f"{mean:.2%} of their speed with no table, and at worst {worst:.1%}",
            flush=True,
        )
        passed &= worst >= 1 - MAX_LOSS and round(mean, 3) >= 1
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
