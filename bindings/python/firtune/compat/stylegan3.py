"""In place of upfirdn2d.py, bias_act.py and filtered_lrelu.py in torch_utils/ops of NVlabs/stylegan3.

The first two are also in NVlabs/stylegan2-ada-pytorch. A padding of two numbers is (x, y). Either `impl` runs
firtune.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from torch import Tensor

import firtune.torch
from firtune.compat import _hook
from firtune.torch import setup_filter
from firtune.torch._bias_act import ACTIVATIONS, Activation
from firtune.torch._upfirdn2d import filter_size, sides

__all__ = [
    "activation_funcs",
    "bias_act",
    "downsample2d",
    "filter2d",
    "filtered_lrelu",
    "install",
    "setup_filter",
    "upfirdn2d",
    "upsample2d",
]

# StyleGAN's other files import these.
_parse_padding = sides
_get_filter_size = filter_size


class _Entry(dict[str, Any]):
    """What the networks read of an activation, as items or as attributes."""

    def __init__(self, activation: Activation) -> None:
        def func(x: Tensor, alpha: float = activation.alpha, **_: Any) -> Tensor:
            return activation.function(x, alpha)

        super().__init__(func=func, def_alpha=activation.alpha, def_gain=activation.gain)
        self.__dict__ = self


activation_funcs = {name: _Entry(activation) for name, activation in ACTIVATIONS.items()}


def install() -> None:
    """Makes this module those three of `torch_utils.ops`. Call it before StyleGAN's code is imported."""
    for name in _hook.STYLEGAN3_MODULES:
        if sys.modules.get(name) not in (None, sys.modules[__name__]):
            raise RuntimeError(
                f"firtune: {name} is already imported, and its users would keep it.\n"
                "  Call install() before importing StyleGAN's code, or loading one of its networks."
            )
    _hook.install(_hook.stylegan3_rule)


def _check(impl: str) -> None:
    if impl not in ("cuda", "ref"):
        raise ValueError(f"firtune: impl is {impl!r}; expected 'cuda' or 'ref'.")


def upfirdn2d(
    x: Tensor,
    f: Tensor | None,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.upfirdn2d(x, f, up, down, padding, flip_filter, gain)


def filter2d(
    x: Tensor,
    f: Tensor | None,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.filter2d(x, f, padding, flip_filter, gain)


def upsample2d(
    x: Tensor,
    f: Tensor | None,
    up: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.upsample2d(x, f, up, padding, flip_filter, gain)


def downsample2d(
    x: Tensor,
    f: Tensor | None,
    down: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.downsample2d(x, f, down, padding, flip_filter, gain)


def bias_act(
    x: Tensor,
    b: Tensor | None = None,
    dim: int = 1,
    act: str = "linear",
    alpha: float | None = None,
    gain: float | None = None,
    clamp: float | None = None,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.bias_act(x, b, dim, act, alpha, gain, clamp)


def filtered_lrelu(
    x: Tensor,
    fu: Tensor | None = None,
    fd: Tensor | None = None,
    b: Tensor | None = None,
    up: int = 1,
    down: int = 1,
    padding: int | Sequence[int] = 0,
    gain: float = math.sqrt(2),
    slope: float = 0.2,
    clamp: float | None = None,
    flip_filter: bool = False,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.filtered_lrelu(x, fu, fd, b, up, down, padding, gain, slope, clamp, flip_filter)
