"""In place of the functions of diffusers.models.upsampling and diffusers.models.downsampling.

`pad` is (before, after), on both axes. Further items are ignored, as they are there.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

import firtune.torch
from firtune.compat import basicsr

__all__ = ["downsample_2d", "upfirdn2d_native", "upsample_2d"]


def upfirdn2d_native(
    tensor: Tensor, kernel: Tensor, up: int = 1, down: int = 1, pad: Sequence[int] = (0, 0)
) -> Tensor:
    return basicsr.upfirdn2d(tensor, kernel, up, down, pad)


def _normalised(kernel: Tensor | Sequence[float] | None, factor: int, device: torch.device) -> Tensor:
    taps = [1] * factor if kernel is None else kernel
    return firtune.torch.setup_filter(taps, device, separable=False)


def upsample_2d(
    hidden_states: Tensor, kernel: Tensor | Sequence[float] | None = None, factor: int = 2, gain: float = 1
) -> Tensor:
    f = _normalised(kernel, factor, hidden_states.device)
    # The filter's height decides the padding of both axes.
    excess = len(f) - factor
    before, after = (excess + 1) // 2 + factor - 1, excess // 2
    return upfirdn2d_native(hidden_states, f * (gain * factor**2), up=factor, pad=(before, after))


def downsample_2d(
    hidden_states: Tensor, kernel: Tensor | Sequence[float] | None = None, factor: int = 2, gain: float = 1
) -> Tensor:
    f = _normalised(kernel, factor, hidden_states.device)
    excess = len(f) - factor
    return upfirdn2d_native(hidden_states, f * gain, down=factor, pad=((excess + 1) // 2, excess // 2))
