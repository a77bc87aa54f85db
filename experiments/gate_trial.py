"""Measures the regression gate itself, between separate processes.

It cuts the batch of the upfirdn2d workloads to 1, finds a configuration that is about 12% slower
than the tuned one for one of them, and benches the true table while a second process loads the
device in bursts. Then it benches the true table and the slowed one in turns. It prints how often
`firtune compare` gave each exit status.
"""

import argparse
import contextlib
import itertools
import json
import random
import statistics
import subprocess
import threading
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

SUITE = Path(__file__).resolve().parent.parent / "workloads" / "upfirdn2d.json"
SLOWDOWN = 1.125


class Trial:
    def __init__(self, options: argparse.Namespace, bench_flags: list[str]) -> None:
        self.options = options
        self.bench_flags = bench_flags
        self.folder: Path = options.folder
        self.workloads = self.folder / "workloads.json"

    def firtune(self, command: str, *words: object, seconds: float | None = None) -> None:
        line = [self.options.firtune, command, self.workloads, "--device", self.options.device, *words]
        subprocess.run([str(word) for word in line], check=True, stdout=subprocess.DEVNULL, timeout=seconds)

    def make_tables(self) -> None:
        suite = json.loads(SUITE.read_text())
        for workload in suite["workloads"]:
            workload["shape"][0] = 1
        self.workloads.write_text(json.dumps(suite))
        true = self.folder / "true.table"
        self.firtune("tune", "--only", self.options.slowed, "-o", true)

        table = json.loads(true.read_text())
        entry = table["devices"][0]["entries"][0]
        records = map(json.loads, (self.folder / "true.table.journal").read_text().splitlines())
        swept = [record for record in records if record["stage"] == "sweep" and record["status"] == "ok"]
        slower = min(swept, key=lambda record: abs(record["time_us"] / entry["time_us"] - SLOWDOWN))
        entry.update({key: slower[key] for key in ("family", "parameters", "fingerprint", "time_us")})
        (self.folder / "slowed.table").write_text(json.dumps(table))

    def bench(self, table: str, name: str) -> None:
        table_path = self.folder / f"{table}.table"
        self.firtune("bench", "--table", table_path, "-o", self.folder / f"{name}.json", *self.bench_flags)

    def load_in_bursts(self, done: threading.Event) -> None:
        while not done.wait(random.uniform(0, 0.5)):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.firtune("profile", "--only", "sg2/g-blur-1024", "--launches", 12000, seconds=4)

    def measure(self) -> None:
        self.folder.mkdir(parents=True)
        self.make_tables()
        if self.options.loaded > 0:
            self.bench_under_load()
        for turn in range(self.options.rounds):
            self.bench("true", f"true-{turn:02}")
            self.bench("slowed", f"slowed-{turn:02}")
        self.bench("true", f"true-{self.options.rounds:02}")

    def bench_under_load(self) -> None:
        done = threading.Event()
        load = threading.Thread(target=self.load_in_bursts, args=[done])
        load.start()
        try:
            for turn in range(self.options.loaded):
                self.bench("true", f"loaded-{turn:02}")
        finally:
            done.set()
            load.join()

    def tally(self, title: str, pairs: Iterable[tuple[Path, Path]]) -> None:
        statuses = Counter(
            subprocess.run([self.options.firtune, "compare", *pair], stdout=subprocess.DEVNULL).returncode
            for pair in pairs
        )
        print(
            f"{title}: " + ", ".join(f"{count} exit {status}" for status, count in sorted(statuses.items()))
        )

    def slowed_time(self, files: list[Path]) -> float:
        rows = (row for file in files for row in json.loads(file.read_text())["benchmarks"])
        return statistics.median(
            float(row["real_time"])
            for row in rows
            if row["name"].startswith(f"{self.options.slowed}/selected/") and row["run_type"] == "iteration"
        )

    def judge(self) -> None:
        true, slowed, loaded = (
            sorted(self.folder.glob(f"{kind}-*.json")) for kind in ("true", "slowed", "loaded")
        )
        print(
            f"{self.options.slowed} is slower by {self.slowed_time(slowed) / self.slowed_time(true) - 1:.1%}"
        )
        self.tally("unchanged, each run against the next", itertools.pairwise(true))
        self.tally("unchanged, all pairs", itertools.permutations(true, 2))
        self.tally("slowed, each against the run before", zip(true, slowed, strict=False))
        self.tally("slowed, all pairs", itertools.product(true, slowed))
        if loaded:
            self.tally("unchanged under load, all pairs", itertools.product(true, loaded))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `firtune bench`.")
    parser.add_argument("folder", type=Path, help="for the results; one that exists is only judged again")
    parser.add_argument("--firtune", default="build/bin/firtune")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--loaded", type=int, default=5, help="runs beside the second process")
    parser.add_argument(
        "--slowed", default="sg2/g-blur-512-nhwc", help="a workload that is alone in its class"
    )
    trial = Trial(*parser.parse_known_args())
    if not trial.folder.exists():
        trial.measure()
    trial.judge()


if __name__ == "__main__":
    main()
