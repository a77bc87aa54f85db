"""Makes tests/data/recorded_sweeps.json from the journal of an exhaustive sweep of the bundled suites.

    firtune tune upfirdn2d bicubic_backward interpolate --search exhaustive -o all.json
    python3 tests/tuner/thin_journal.py all.json.journal [OP:FAMILY...] > tests/data/recorded_sweeps.json

Each OP:FAMILY is one that is not deterministic, as `tune` shows: interpolate_backward:stock is one.
From each suite it takes the four workloads with the most candidates, where a search has most to miss.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

SUITES = ["upfirdn2d", "bicubic_backward", "interpolate"]


def thinned(name, lines, barred):
    families = {
        line["family"]: {
            "tunables": list(line["parameters"]),
            "stock": line["family"] == "stock",
            "may_win": f"{line['problem']['op']}:{line['family']}" not in barred,
        }
        for line in lines
    }
    rows = [
        [
            line["family"],
            list(line["parameters"].values()),
            float(f"{line['time_us']:.5g}") if line["status"] == "ok" else None,
        ]
        for line in lines
    ]
    return {"name": name, "problem": lines[0]["problem"], "families": families, "candidates": rows}


def main(journal, *barred):
    sweeps = defaultdict(list)
    for text in Path(journal).read_text().splitlines():
        line = json.loads(text)
        if line["stage"] == "sweep":
            sweeps[line["workload"]].append(line)
    chosen = []
    for suite in SUITES:
        path = Path(__file__).parents[2] / "workloads" / f"{suite}.json"
        names = [workload["name"] for workload in json.loads(path.read_text())["workloads"]]
        largest = sorted(names, key=lambda name: -len(sweeps[name]))[:4]
        chosen += [thinned(name, sweeps[name], barred) for name in names if name in largest]
    rows = ",\n".join(json.dumps(sweep, separators=(",", ":")) for sweep in chosen)
    print(f'{{"device": {json.dumps(line["device"]["name"])}, "sweeps": [\n{rows}\n]}}')


if __name__ == "__main__":
    main(*sys.argv[1:])
