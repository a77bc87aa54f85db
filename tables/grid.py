"""Prints the workloads on which the built-in table is tuned.

An entry serves only the problems that resemble its own (selector/resemblance.hpp), so the points lie where
models run: at their usual sides, and at sizes in memory that are close enough to leave no gap.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any

Workload = dict[str, Any]

ELEMENT_BYTES = {"float32": 4, "float16": 2, "bfloat16": 2}
COMMON_TYPES = ["float32", "float16"]
MEGABYTES = [2, 6, 20, 80]
LARGEST_BATCH = 48
BACKWARD, FORWARD = "interpolate_backward", "interpolate"


def batches(fields: Workload, channels: int, side: int, other_side: int) -> Iterator[Workload]:
    """With each batch that moves about one of MEGABYTES. The last stands for all that is larger."""
    plane = (side**2 + other_side**2) * ELEMENT_BYTES[fields["dtype"]] / 1e6
    while channels * plane > 2 * MEGABYTES[-1]:
        channels //= 2
    for megabytes in MEGABYTES:
        batch = max(round(megabytes / (channels * plane)), 1)
        too_large = batch * channels * plane > 2 * megabytes
        if batch <= LARGEST_BATCH and not too_large:
            yield fields | {"shape": [batch, channels, side, side]}


def filtered(fields: Workload, channels: int, side: int) -> Iterator[Workload]:
    padded = side * fields["up"] + sum(fields["padding"][:2])
    return batches(fields, channels, side, (padded - fields["filter_shape"][0]) // fields["down"] + 1)


def fir(
    taps: list[int], up: int, down: int, padding: list[int], dtype: str, layout: str = "nchw"
) -> Workload:
    return {"op": "upfirdn2d", "dtype": dtype, "layout": layout, "filter_shape": taps} | {
        "up": up,
        "down": down,
        "padding": padding * 2,
    }


def stylegan2() -> Iterator[Workload]:
    """Each call beside its gradient."""
    kinds = [("nchw", dtype, [8, 16, 32, 64, 128, 256, 512, 1024]) for dtype in ELEMENT_BYTES]
    for layout, dtype, sides in [*kinds, ("nhwc", "float16", [32, 64, 128, 256, 512, 1024])]:
        for side in sides:
            channels = min(32768 // side, 512)
            yield from filtered(fir([4, 4], 1, 1, [1, 1], dtype, layout), channels, side + 1)
            yield from filtered(fir([4, 4], 1, 1, [2, 2], dtype, layout), channels, side)
            yield from filtered(fir([4, 4], 1, 2, [1, 1], dtype, layout), channels, side)
            yield from filtered(fir([4, 4], 2, 1, [2, 1], dtype, layout), channels, side // 2)
    for side in [128, 256, 512, 1024]:
        yield from filtered(fir([4, 4], 1, 2, [1, 1], "float32"), 3, side)
        yield from filtered(fir([4, 4], 2, 1, [2, 1], "float32"), 3, side // 2)


def stylegan3() -> Iterator[Workload]:
    for dtype, side in itertools.product(COMMON_TYPES, [36, 52, 84, 148, 276, 532]):
        channels = min(32768 // side, 512)
        wide = 2 * side + 10
        yield from filtered(fir([12], 2, 1, [9, 8], dtype), channels, side + 2)
        yield from filtered(fir([12], 1, 2, [0, 0], dtype), channels, wide)
        yield from filtered(fir([24], 4, 1, [-6, -9], dtype), channels, side // 2 + 12)
        yield from filtered(fir([24], 1, 4, [29, 32], dtype), channels, wide)
        yield from filtered(fir([12, 12], 1, 2, [0, 0], dtype), 2 * channels, wide)
        yield from filtered(fir([12, 12], 2, 1, [11, 10], dtype), 2 * channels, side)


def augmentation() -> Iterator[Workload]:
    """ADA's sizes change at every step, so each alignment of its rows turns up."""
    for side in [298, 299, 300, 598, 599, 600]:
        yield from filtered(fir([12], 2, 1, [6, 5], "float32"), 3, side)
    for side in [268, 524, 1036]:
        yield from filtered(fir([12], 1, 2, [-1, -1], "float32"), 3, side)


def resized(
    op: str, mode: str, dtype: str, layout: str, channels: int, side: int, size: int
) -> Iterator[Workload]:
    fields = {"op": op, "dtype": dtype, "layout": layout, "mode": mode, "size": size}
    return batches(fields, channels, side, size)


def feature_maps() -> Iterator[Workload]:
    kinds = [
        (BACKWARD, "bicubic", [2, 4], [*ELEMENT_BYTES]),
        (FORWARD, "bicubic", [2, 4], ["float32"]),
        *((op, "bilinear", [2, 4], COMMON_TYPES) for op in (BACKWARD, FORWARD)),
        *((op, "nearest", [2], COMMON_TYPES) for op in (BACKWARD, FORWARD)),
    ]
    for op, mode, factors, dtypes in kinds:
        for factor, dtype in itertools.product(factors, dtypes):
            for channels, side in [(512, 16), (256, 40), (64, 96), (3, 240)]:
                yield from resized(op, mode, dtype, "nchw", channels, side, side * factor)
            for side in [20, 48, 120] if factor == 2 or mode == "bicubic" and op == BACKWARD else []:
                yield from resized(op, mode, dtype, "nhwc", 256, side, side * factor)


def position_embeddings() -> Iterator[Workload]:
    pairs = [(14, 6), (14, 24), (14, 32), (14, 64), (37, 16), (37, 49), (37, 74), (64, 74)]
    for op, dtype, (side, size) in itertools.product([BACKWARD, FORWARD], ["float32", "bfloat16"], pairs):
        yield next(resized(op, "bicubic", dtype, "nhwc", 768, side, size))


def main() -> None:
    drawn = [*stylegan2(), *stylegan3(), *augmentation(), *feature_maps(), *position_embeddings()]
    print('{"workloads": [\n  ' + ",\n  ".join(dict.fromkeys(map(json.dumps, drawn))) + "\n]}")


if __name__ == "__main__":
    main()
