"""In place of upfirdn2d, bias_act, filtered_lrelu and fused_bias_leakyrelu in mmcv.ops of mmcv 2.x.

A padding of two numbers is (x, y), unlike in mmcv 1.x. Either `use_custom_op` runs firtune.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch import Tensor

import firtune.torch
from firtune.compat import rosinality
from firtune.compat.rosinality import fused_leaky_relu as fused_bias_leakyrelu

__all__ = [
    "FusedBiasLeakyReLU",
    "bias_act",
    "downsample2d",
    "filter2d",
    "filtered_lrelu",
    "fused_bias_leakyrelu",
    "upfirdn2d",
    "upsample2d",
]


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


def bias_act(
    input: Tensor,
    bias: Tensor | None = None,
    dim: int = 1,
    act: str = "linear",
    alpha: float | None = None,
    gain: float | None = None,
    clamp: float | None = None,
    use_custom_op: bool = True,
) -> Tensor:
    return firtune.torch.bias_act(input, bias, dim, act, alpha, gain, clamp)


def filtered_lrelu(
    input: Tensor,
    filter_up: Tensor | None = None,
    filter_down: Tensor | None = None,
    bias: Tensor | None = None,
    up: int = 1,
    down: int = 1,
    padding: int | Sequence[int] = 0,
    gain: float = math.sqrt(2),
    slope: float = 0.2,
    clamp: float | None = None,
    flip_filter: bool = False,
    use_custom_op: bool = True,
) -> Tensor:
    return firtune.torch.filtered_lrelu(
        input, filter_up, filter_down, bias, up, down, padding, gain, slope, clamp, flip_filter
    )


class FusedBiasLeakyReLU(rosinality.FusedLeakyReLU):
    def __init__(self, num_channels: int, negative_slope: float = 0.2, scale: float = math.sqrt(2)) -> None:
        super().__init__(num_channels, True, negative_slope, scale)
