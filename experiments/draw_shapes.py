"""Draws new workloads like those in some files, to show speed on shapes that no rule was written for.

    python3 experiments/draw_shapes.py --seed 8 --count 30 WORKLOADS...

Each draw takes a workload's operator and gives it other sizes, and now and then another type or layout.
"""

import argparse
import json
import math
import random
from pathlib import Path
from typing import Any

Workload = dict[str, Any]

FLOAT_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4}
ELEMENT_BYTES = FLOAT_BYTES | {"uint8": 1}
MAX_BYTES = 200e6  # far past any cache, so more would only take longer


def ratios(workload: Workload) -> list[float]:
    """Output length over input length, as [h, w]."""
    if workload["op"] == "upfirdn2d":
        return [up / down for up, down in zip(workload["up"][::-1], workload["down"][::-1], strict=True)]
    if "scale_factor" in workload:
        return list(workload["scale_factor"])
    if "size" not in workload:
        return [workload.get("up", 1) / workload.get("down", 1)] * 2
    return [size / length for size, length in zip(workload["size"], workload["shape"][2:], strict=True)]


def moved_bytes(workload: Workload) -> float:
    return float(
        math.prod(workload["shape"]) * (1 + math.prod(ratios(workload))) * ELEMENT_BYTES[workload["dtype"]]
    )


def near(value: float, factor: float, rng: random.Random) -> float:
    return float(value * factor ** rng.uniform(-1, 1))


def draw(original: Workload, rng: random.Random) -> Workload:
    drawn = dict(original)
    if rng.random() < 1 / 3 and original["dtype"] in FLOAT_BYTES:
        drawn["dtype"] = rng.choice(list(FLOAT_BYTES))
    if rng.random() < 1 / 6:
        drawn["layout"] = "nhwc" if original.get("layout", "nchw") == "nchw" else "nchw"

    # Half the draws keep each side's remainder modulo 8, since real sizes often have it.
    step = rng.choice([1, 8])
    sides = [max(round(near(side, 2, rng) / step), 1) * step + side % step for side in original["shape"][2:]]
    if "size" in original:
        drawn["size"] = [
            max(round(near(side * ratio, 1.3, rng) / step), 1) * step
            for side, ratio in zip(sides, ratios(original), strict=True)
        ]

    drawn["shape"] = [1, 1, *sides]
    planes = min(near(moved_bytes(original), 2, rng), MAX_BYTES) / moved_bytes(drawn)
    channels = original["shape"][1]
    if channels > 3:
        channels = max(round(min(near(channels, 2, rng), planes) / 8), 1) * 8
    drawn["shape"][:2] = [max(round(planes / channels), 1), channels]
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, help="workload files that spell out every field")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True, help="shared evenly among the files")
    arguments = parser.parse_args()

    rng = random.Random(arguments.seed)
    lines = []
    for number, path in enumerate(arguments.files):
        originals = json.loads(path.read_text(encoding="utf-8"))["workloads"]
        rng.shuffle(originals)
        for index in range(len(range(number, arguments.count, len(arguments.files)))):
            drawn = draw(originals[index % len(originals)], rng)
            lines.append(json.dumps(drawn | {"name": f"new-{path.stem}/{index}"}))
    print('{"workloads": [\n  ' + ",\n  ".join(lines) + "\n]}")


if __name__ == "__main__":
    main()
