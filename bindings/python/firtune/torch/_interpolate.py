"""interpolate and its transpose, with the arguments of torch.nn.functional.interpolate."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from firtune._capi import MODES
from firtune.torch._autograd import apply, is_compiling
from firtune.torch._operators import DTYPES, Interpolate

_pytorch_interpolate = torch.nn.functional.interpolate  # as it is before any patch

_LONGEST_AXIS = 1 << 22

# Autocast on a GPU runs a resize in float32 in some releases of PyTorch, and leaves it alone in others.
_AUTOCAST_WIDENS = torch._C._dispatch_has_kernel_for_dispatch_key("aten::upsample_bilinear2d", "AutocastCUDA")


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """As `torch.nn.functional.interpolate`, which gets the calls that firtune does not cover.

    It covers float tensors `[N, C, H, W]` in the modes nearest, nearest-exact, bilinear and bicubic.
    """
    # A traced model is mostly meant to run elsewhere, and its sizes are tensors.
    if (
        isinstance(input, Tensor)
        and input.dtype in DTYPES
        and (input.is_cuda or input.is_cpu)
        and not input.is_nested
        and not torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    ):
        shape = input.shape
        op = _forward_of(shape, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
        # A test of symbolic sizes against the limit would become a bound on them.
        if op and (is_compiling() or type(input) is not Tensor or _fits(shape, op.size)):
            if _AUTOCAST_WIDENS and torch.is_autocast_enabled() and input.is_cuda:
                input = input if input.dtype == torch.float64 else input.float()
            return apply(op, input, None)
    result: Tensor = _pytorch_interpolate(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    return result


def interpolate_backward(
    grad_output: Tensor,
    input_shape: Sequence[int],
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """The gradient of `interpolate` for an input of `input_shape`, which is `[N, C, H, W]`.

    The other arguments are the forward's. Without `size` or `scale_factor`, the size is `grad_output`'s.
    """
    if not isinstance(grad_output, Tensor):
        raise TypeError(f"firtune: grad_output is a {type(grad_output).__name__}; expected a tensor.")
    if size is None and scale_factor is None:
        size = grad_output.shape[2:]
    op = _forward_of(input_shape, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    if op is None:
        raise ValueError(
            f"firtune: no 2-D resize has input_shape={list(input_shape)}, {size=}, {scale_factor=}, {mode=}, "
            f"{align_corners=}, {recompute_scale_factor=} and {antialias=}.\n"
            f"  Give [N, C, H, W], a size or factors that leave an output, and one of {', '.join(MODES)}. "
            "The nearest modes take neither align_corners nor antialias."
        )
    expected = [input_shape[0], input_shape[1], op.size[0], op.size[1]]
    if list(grad_output.shape) != expected:
        raise ValueError(
            f"firtune: grad_output has the shape {list(grad_output.shape)}; expected {expected}, "
            "that of the forward's result."
        )
    return apply(op.adjoint(input_shape, expected, None), grad_output, None)


def _fits(shape: Sequence[int], size: Sequence[int]) -> bool:
    return max(shape[2], shape[3], size[0], size[1]) <= _LONGEST_AXIS


def _forward_of(
    shape: Sequence[int],
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Interpolate | None:
    """None where the arguments are wrong, or are not those of a resize that firtune has."""
    if len(shape) != 4 or mode not in MODES or (size is None) == (scale_factor is None):
        return None
    if mode.startswith("nearest") and (align_corners is not None or antialias):
        return None
    if size is not None:
        size = _pair(size, _as_length)
        if size is None or recompute_scale_factor:
            return None
    else:
        scale_factor = _pair(scale_factor, _as_factor)
        if scale_factor is None:
            return None
        size = _scaled(shape[2], scale_factor[0]), _scaled(shape[3], scale_factor[1])
        if recompute_scale_factor:
            scale_factor = None
    if size[0] < 1 or size[1] < 1 or shape[1] < 1 or shape[2] < 1 or shape[3] < 1:
        return None
    return Interpolate(size, scale_factor, mode, bool(align_corners), bool(antialias), False)


def _scaled(length: int, factor: float) -> int:
    """floor(length * factor). In integers where that is exact, since the compiler can reason about those."""
    steps = math.floor(factor * 256)
    return length * steps // 256 if steps == factor * 256 else math.floor(length * factor)


def _pair(given: Any, read: Any) -> tuple[Any, Any] | None:
    if not isinstance(given, (list, tuple)):
        given = given, given
    if len(given) != 2:
        return None
    first, second = read(given[0]), read(given[1])
    return None if first is None or second is None else (first, second)


def _as_length(value: Any) -> Any:
    if isinstance(value, (int, torch.SymInt)):
        return value
    if isinstance(value, Tensor):
        return int(value) if value.numel() == 1 and not value.is_floating_point() else None
    return int(value) if isinstance(value, numbers.Integral) else None


def _as_factor(value: Any) -> float | None:
    if not isinstance(value, (float, int, torch.SymFloat, numbers.Real)):
        return None
    # The operator takes no symbolic factor, and operator.index fixes one.
    factor = float(operator.index(value) if isinstance(value, int) else value)
    return factor if 0 < factor <= _LONGEST_AXIS else None
