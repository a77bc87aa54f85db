"""In place of basicsr.ops.upfirdn2d and basicsr.ops.fused_act of XPixelGroup/BasicSR.

`pad` is (before, after), on both axes. Further items are ignored, as they are there.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch import Tensor

from firtune.compat import rosinality
from firtune.compat.rosinality import fused_leaky_relu, upfirdn2d_native

__all__ = ["FusedLeakyReLU", "fused_leaky_relu", "upfirdn2d", "upfirdn2d_native"]


def upfirdn2d(
    input: Tensor, kernel: Tensor, up: int = 1, down: int = 1, pad: Sequence[int] = (0, 0)
) -> Tensor:
    if not isinstance(pad, (list, tuple)) or len(pad) < 2:
        raise ValueError(f"firtune: pad is {pad}; expected (before, after).")
    return rosinality.upfirdn2d(input, kernel, up, down, pad[:2])


class FusedLeakyReLU(rosinality.FusedLeakyReLU):
    def __init__(self, channel: int, negative_slope: float = 0.2, scale: float = math.sqrt(2)) -> None:
        super().__init__(channel, True, negative_slope, scale)
