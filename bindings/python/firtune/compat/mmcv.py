"""In place of mmcv.ops.upfirdn2d of mmcv 2.x.

A padding of two numbers is (x, y), unlike in mmcv 1.x. Either `use_custom_op` runs firtune.
"""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

import firtune.torch

__all__ = ["downsample2d", "filter2d", "upfirdn2d", "upsample2d"]


def upfirdn2d(
    input: Tensor,
    filter: Tensor | None,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    use_custom_op: bool = True,
) -> Tensor:
    return firtune.torch.upfirdn2d(input, filter, up, down, padding, flip_filter, gain)


def filter2d(
    input: Tensor,
    filter: Tensor | None,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    use_custom_op: bool = True,
) -> Tensor:
    return firtune.torch.filter2d(input, filter, padding, flip_filter, gain)


def upsample2d(
    input: Tensor,
    filter: Tensor | None,
    up: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    use_custom_op: bool = True,
) -> Tensor:
    return firtune.torch.upsample2d(input, filter, up, padding, flip_filter, gain)


def downsample2d(
    input: Tensor,
    filter: Tensor | None,
    down: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    use_custom_op: bool = True,
) -> Tensor:
    return firtune.torch.downsample2d(input, filter, down, padding, flip_filter, gain)
