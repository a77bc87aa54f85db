"""Prints the workloads on which the built-in table is tuned.

A lookup takes the nearest entry of a class however far that is. So a class is here only with points over all the
sizes, ratios and alignments that people use it at; the other classes are left to the default rules.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any

Workload = dict[str, Any]

ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}
# Megabytes moved: bound by latency, one wave of blocks, and bound by bandwidth.
SMALL, MEDIUM, LARGE = 1.5, 12.0, 60.0


def sized(fields: Workload, side: int, other_side: float, megabytes: float) -> Workload:
    """With square planes, and as many as move about that much."""
    planes = megabytes * 1e6 / ((side**2 + other_side**2) * ELEMENT_BYTES[fields["dtype"]])
    channels = min(max(round(planes / 32), 1) * 32, 256) if planes > 16 or fields["layout"] == "nhwc" else 3
    return fields | {"shape": [max(round(planes / channels), 1), channels, side, side]}


def filters() -> Iterator[Workload]:
    """The calls of StyleGAN2, StyleGAN3 and ADA, and their gradients."""
    both, planar = ("nchw", "nhwc"), ("nchw",)
    kinds = [
        ([4, 4], 1, 1, [1, 1], both, [9, 33, 129, 513]),
        ([4, 4], 1, 1, [2, 2], planar, [8, 32, 128, 512]),
        ([4, 4], 2, 1, [2, 1], both, [8, 64, 256]),
        ([4, 4], 1, 2, [1, 1], both, [16, 128, 512]),
        ([12], 2, 1, [9, 8], planar, [38, 150, 501]),
        ([12], 1, 2, [0, 0], planar, [82, 306, 524]),
        ([24], 4, 1, [-6, -9], planar, [38, 150]),
        ([24], 1, 4, [29, 29], planar, [114, 562]),
        ([12, 12], 1, 2, [0, 0], planar, [114, 306]),
        ([12, 12], 2, 1, [11, 10], planar, [52, 148]),
    ]
    for (shape, up, down, padding, layouts, sides), dtype in itertools.product(kinds, ELEMENT_BYTES):
        if dtype == "bfloat16" and shape != [4, 4]:
            continue
        for layout in layouts:
            fields = {"op": "upfirdn2d", "dtype": dtype, "layout": layout, "filter_shape": shape}
            fields |= {"up": up, "down": down, "padding": padding * 2}
            for side in sides if layout == "nchw" else (sides[0], sides[-1]):
                yield sized(fields, side, side * up / down, MEDIUM if side < 32 else LARGE)


def resize_points(layout: str, ratio: float) -> Iterator[tuple[int, int, float]]:
    """The input's side, the output's, and megabytes."""
    for larger, megabytes, odd in [(32, SMALL, 0), (64, MEDIUM, 0), (256, LARGE, 0), (128, LARGE / 2, 1)]:
        if odd and layout == "nhwc":
            continue
        stretch = max(ratio, 1 / ratio)
        smaller = max(round(larger / stretch / 8), 1) * 8
        sides = (smaller + odd, round(smaller * stretch / 4) * 4 + odd)
        yield (*(sides if ratio > 1 else sides[::-1]), megabytes)


def resizes() -> Iterator[Workload]:
    kinds = [
        ("interpolate_backward", "bicubic", [0.22, 0.45, 1.25, 2, 4, 16], ELEMENT_BYTES),
        ("interpolate", "bicubic", [0.25, 0.8, 2, 4], ["float32"]),
        ("interpolate_backward", "bilinear", [0.5, 2, 4, 16], ["float32", "float16"]),
        ("interpolate", "bilinear", [0.5, 2, 4], ["float32", "float16"]),
    ]
    for op, mode, ratios, dtypes in kinds:
        for dtype, layout, ratio in itertools.product(dtypes, ["nchw", "nhwc"], ratios):
            for side, resized, megabytes in resize_points(layout, ratio):
                fields = {"op": op, "dtype": dtype, "layout": layout, "mode": mode, "size": resized}
                yield sized(fields, side, resized, megabytes)


if __name__ == "__main__":
    print('{"workloads": [\n  ' + ",\n  ".join(map(json.dumps, [*filters(), *resizes()])) + "\n]}")
