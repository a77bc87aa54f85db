"""Prints the workloads that the default rules are fitted to, in a shuffled order.

    python3 rules/draw.py --seed 1 --count 700 [WORKLOADS...]

It draws COUNT resizes and filters of all kinds, and mixes in the workloads of the files.
"""

import argparse
import json
import math
import random
from pathlib import Path
from typing import Any

Workload = dict[str, Any]

ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "float64": 8}
MOST_MEGABYTES = 250
CHANNELS = [1, 3, 3, 4, 19, 21, 32, 64, 96, 128, 150, 256, 320, 384, 512, 768, 1024]


def between(low: float, high: float, rng: random.Random) -> float:
    """Evenly in the logarithm."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def sides(low: int, high: int, rng: random.Random) -> list[int]:
    unit = rng.choice([1, 8, 8])
    side = between(low, high, rng)
    return [max(round(side * between(0.7, 1.4, rng) / unit), 1) * unit for _ in range(2)]


def filled(fields: Workload, space: list[int], growth: float, rng: random.Random) -> Workload | None:
    """With a type, a layout, and planes for some megabytes. `growth` is the outputs for each input."""
    dtype = rng.choices(list(ELEMENT_BYTES), [50, 33, 15, 2])[0]
    plane = math.prod(space) * (1 + growth) * ELEMENT_BYTES[dtype] / 1e6
    planes = max(between(0.5, MOST_MEGABYTES, rng) / plane, 1)
    channels = rng.choice([count for count in CHANNELS if count <= 2 * planes])
    batch = min(max(round(planes / channels), 1), 256)
    if batch * channels * plane > MOST_MEGABYTES:
        return None
    layout = "nhwc" if rng.random() < 0.35 else "nchw"
    return fields | {"dtype": dtype, "layout": layout, "shape": [batch, channels, *space]}


def resize(rng: random.Random) -> Workload | None:
    mode = rng.choices(["bicubic", "bilinear", "nearest", "area", "lanczos"], [42, 33, 15, 7, 3])[0]
    fields: Workload = {"op": rng.choice(["interpolate", "interpolate_backward"]), "mode": mode}
    whole = rng.random() < 0.5
    if whole:
        ratio = rng.choice([2, 2, 2, 2, 3, 4, 4, 4, 8, 16, 32, 0.5, 0.5, 0.25, 0.125])
    else:
        ratio = between(1 / 5, 6, rng) if rng.random() < 0.7 else between(1 / 48, 48, rng)
    smaller = sides(4, min(1024, int(2048 / max(ratio, 1 / ratio))), rng)
    if mode in ("nearest", "area") and rng.random() < 0.15:
        smaller = [smaller[0] * smaller[1]]
    space = smaller if ratio >= 1 else [round(side / ratio) for side in smaller]
    ratios = [ratio * (1 if whole else between(0.8, 1.25, rng)) for _ in space]
    if mode == "lanczos" or (mode in ("bicubic", "bilinear") and ratio < 1 and rng.random() < 0.6):
        fields["antialias"] = True
    fields["size"] = [max(round(side * each), 1) for side, each in zip(space, ratios, strict=True)]
    return filled(fields, space, math.prod(ratios), rng)


def upfirdn2d(rng: random.Random) -> Workload | None:
    up, down = rng.choices([(1, 1), (2, 1), (1, 2), (4, 1), (1, 4), (3, 2)], [35, 27, 27, 4, 4, 3])[0]
    if up * down <= 2 and rng.random() < 0.55:  # as in StyleGAN2 and its heirs
        taps = [4, 4]
        padding = [2, 1] if up == 2 else [1, 1] if down == 2 else rng.choice([[1, 1], [2, 2]])
        space = [2 ** rng.randint(3, 10) + (padding == [1, 1] and down == 1)] * 2
    else:
        taps = rng.choice([[3, 3], [5, 5], [8, 8], [12, 12], [1, 12], [4], [8], [12], [12], [24], [48]])
        padding = [taps[-1] // 2, (taps[-1] - 1) // 2]
        space = sides(16, 1024, rng)
    fields = {"op": "upfirdn2d", "filter_shape": taps, "up": up, "down": down, "padding": padding * 2}
    return filled(fields, space, (up / down) ** 2, rng)


def long_blur(rng: random.Random) -> Workload | None:
    taps = round(between(13, 100, rng))
    padding = rng.choice([[taps // 2, (taps - 1) // 2]] * 3 + [[0, 0]])
    space = [side + taps - 1 - sum(padding) for side in sides(16, 1024, rng)]
    return filled({"op": "upfirdn2d", "filter_shape": [taps], "padding": padding * 2}, space, 1, rng)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True)
    arguments = parser.parse_args()

    rng = random.Random(arguments.seed)
    drawn: list[Workload] = []
    while len(drawn) < arguments.count:
        if workload := rng.choices([resize, upfirdn2d, long_blur], [63, 25, 12])[0](rng):
            drawn.append(workload | {"name": f"wide/{len(drawn)}"})
    for path in arguments.files:
        drawn += json.loads(path.read_text(encoding="utf-8"))["workloads"]
    for workload in drawn:
        # Only on the tensor cores do the 16-bit types differ, and one type needs fewer kernels.
        if workload["dtype"] == "bfloat16" and len(workload.get("filter_shape", [])) < 2:
            workload["dtype"] = "float16"
    rng.shuffle(drawn)
    print('{"workloads": [\n  ' + ",\n  ".join(map(json.dumps, drawn)) + "\n]}")


if __name__ == "__main__":
    main()
