"""In place of basicsr.ops.upfirdn2d of XPixelGroup/BasicSR.

`pad` is (before, after), on both axes. Further items are ignored, as they are there.
"""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from firtune.compat import rosinality
from firtune.compat.rosinality import upfirdn2d_native

__all__ = ["upfirdn2d", "upfirdn2d_native"]


def upfirdn2d(
    input: Tensor, kernel: Tensor, up: int = 1, down: int = 1, pad: Sequence[int] = (0, 0)
) -> Tensor:
    if not isinstance(pad, (list, tuple)) or len(pad) < 2:
        raise ValueError(f"firtune: pad is {pad}; expected (before, after).")
    return rosinality.upfirdn2d(input, kernel, up, down, pad[:2])
