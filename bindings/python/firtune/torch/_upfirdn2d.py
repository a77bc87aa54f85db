"""upfirdn2d, and the functions that choose its filter and padding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from firtune.torch._arguments import pair, sides
from firtune.torch._autograd import apply
from firtune.torch._context import is_compiling
from firtune.torch._operators import Upfirdn2d, filter_size

_SEPARABLE_FROM = 8  # taps


def upfirdn2d(
    x: Tensor,
    f: Tensor | None,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
) -> Tensor:
    """Inserts zeros, pads, convolves, keeps every `down`-th sample, and multiplies by `gain`.

    Args:
        x: `[N, C, H, W]`, with any strides. The result has its type and memory format.
        f: `[h, w]`; or `[n]`, applied along both axes; or None. Of any float type, on the device of `x`.
        up, down: one factor, or `(x, y)`.
        padding: one number, `(x, y)` or `(left, right, top, bottom)`, in upsampled pixels. Negative crops.
        flip_filter: correlate in place of convolving.
    """
    if not isinstance(x, Tensor):
        raise TypeError(f"firtune: the input is a {type(x).__name__}; expected a tensor.")
    if f is not None and not (isinstance(f, Tensor) and f.dtype == torch.float32):
        f = _widened(f, x)
    op = Upfirdn2d(pair("up", up), pair("down", down), sides(padding), bool(flip_filter), float(gain))
    return apply(op, x, f)


def _widened(f: Tensor, x: Tensor) -> Tensor:
    filter_size(f)
    if not f.is_floating_point():
        raise TypeError(f"firtune: the filter is {f.dtype}; expected a float type. setup_filter makes one.")
    return f if f.dtype == x.dtype == torch.float64 else f.float()


def setup_filter(
    f: Any,
    device: torch.device | str = "cpu",
    normalize: bool = True,
    flip_filter: bool = False,
    gain: float = 1,
    separable: bool | None = None,
) -> Tensor:
    """Makes a float32 filter from a tensor, an array, a list, a number, or None for the identity.

    Args:
        normalize: scale it to sum to 1, before `gain`.
        flip_filter: reverse it.
        gain: the factor by which it scales an image.
        separable: whether a 1-D filter stays so, or becomes its outer product. By default it stays
            from 8 taps up.
    """
    if not is_compiling() and torch.is_inference_mode_enabled():
        # A filter outlives the mode, and autograd refuses a tensor that was made in it.
        with torch.inference_mode(False), torch.no_grad():
            return setup_filter(f, device, normalize, flip_filter, gain, separable)
    # Not on the default device, which may be meta.
    home = f.device if isinstance(f, Tensor) else "cpu"
    taps = torch.as_tensor(1 if f is None else f, dtype=torch.float32, device=home)
    if taps.ndim > 2 or taps.numel() == 0:
        raise ValueError(f"firtune: the filter has the shape {list(taps.shape)}; expected [h, w], or [n].")
    if taps.ndim < 2:
        taps = taps.reshape(-1)
        if not (len(taps) >= _SEPARABLE_FROM if separable is None else separable):
            taps = taps.outer(taps)
    elif separable:
        raise ValueError(f"firtune: the filter has the shape {list(taps.shape)}; separable needs [n].")
    if normalize:
        taps = taps / taps.sum()
    if flip_filter:
        taps = taps.flip(tuple(range(taps.ndim)))
    if taps.ndim == 1 and gain < 0:
        raise ValueError(f"firtune: gain is {gain}; a separable filter needs its square root.")
    scale: float = gain if taps.ndim == 2 else gain**0.5
    return (taps * scale).to(home if taps.is_meta else device)


def filter2d(
    x: Tensor, f: Tensor | None, padding: int | Sequence[int] = 0, flip_filter: bool = False, gain: float = 1
) -> Tensor:
    """Filters, and keeps the size. `padding` comes on top of what that takes."""
    return downsample2d(x, f, 1, padding, flip_filter, gain)


def upsample2d(
    x: Tensor,
    f: Tensor | None,
    up: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
) -> Tensor:
    """Multiplies the size by `up`, and keeps the brightness. `padding` comes on top of what that takes."""
    (up_x, up_y), (taps_x, taps_y), (left, right, top, bottom) = (
        pair("up", up),
        filter_size(f),
        sides(padding),
    )
    padding = (
        left + (taps_x + up_x - 1) // 2,
        right + (taps_x - up_x) // 2,
        top + (taps_y + up_y - 1) // 2,
        bottom + (taps_y - up_y) // 2,
    )
    return upfirdn2d(x, f, up, 1, padding, flip_filter, gain * up_x * up_y)


def downsample2d(
    x: Tensor,
    f: Tensor | None,
    down: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
) -> Tensor:
    """Divides the size by `down`. `padding` comes on top of what that takes."""
    (down_x, down_y), (taps_x, taps_y) = pair("down", down), filter_size(f)
    left, right, top, bottom = sides(padding)
    padding = (
        left + (taps_x - down_x + 1) // 2,
        right + (taps_x - down_x) // 2,
        top + (taps_y - down_y + 1) // 2,
        bottom + (taps_y - down_y) // 2,
    )
    return upfirdn2d(x, f, 1, down, padding, flip_filter, gain)
