"""In place of op/upfirdn2d.py and op/fused_act.py of rosinality/stylegan2-pytorch.

A `pad` of two numbers is (before, after), on both axes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

import firtune.torch

__all__ = ["FusedLeakyReLU", "fused_leaky_relu", "upfirdn2d", "upfirdn2d_native"]


def upfirdn2d(
    input: Tensor,
    kernel: Tensor,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    pad: Sequence[int] = (0, 0),
) -> Tensor:
    if not isinstance(pad, (list, tuple)) or len(pad) not in (2, 4):
        raise ValueError(f"firtune: pad is {pad}; expected (before, after), or (left, right, top, bottom).")
    return firtune.torch.upfirdn2d(input, kernel, up, down, (pad[0], pad[1], pad[-2], pad[-1]))


def upfirdn2d_native(
    input: Tensor,
    kernel: Tensor,
    up_x: int,
    up_y: int,
    down_x: int,
    down_y: int,
    pad_x0: int,
    pad_x1: int,
    pad_y0: int,
    pad_y1: int,
) -> Tensor:
    return upfirdn2d(input, kernel, (up_x, up_y), (down_x, down_y), (pad_x0, pad_x1, pad_y0, pad_y1))


def fused_leaky_relu(
    input: Tensor, bias: Tensor | None = None, negative_slope: float = 0.2, scale: float = math.sqrt(2)
) -> Tensor:
    """It takes `negative_slope` on every device. The original ignores it on the CPU."""
    return firtune.torch.bias_act(input, bias, 1, "lrelu", negative_slope, scale)


class FusedLeakyReLU(torch.nn.Module):
    def __init__(
        self, channel: int, bias: bool = True, negative_slope: float = 0.2, scale: float = math.sqrt(2)
    ) -> None:
        super().__init__()
        self.bias = torch.nn.Parameter(torch.zeros(channel)) if bias else None
        self.negative_slope = negative_slope
        self.scale = scale

    def forward(self, input: Tensor) -> Tensor:
        return fused_leaky_relu(input, self.bias, self.negative_slope, self.scale)
