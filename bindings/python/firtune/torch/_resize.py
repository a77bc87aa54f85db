"""Reads the arguments of torch.nn.functional.interpolate, and accepts nothing that PyTorch refuses."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from firtune._capi import MODES
from firtune.torch._context import is_tracing_for_onnx
from firtune.torch._operators import Interpolate

_LONGEST_AXIS = 1 << 22

SEQUENCES = (tuple, list)


def forward_of(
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
    if align_corners is not None and not isinstance(align_corners, bool):
        return None
    if mode.startswith("nearest") and (align_corners is not None or antialias):
        return None
    if size is not None:
        size = _pair(size, _as_length)
        if size is None or recompute_scale_factor:
            return None
    else:
        factors = _pair(scale_factor, _as_factor)
        if factors is None:
            return None
        # PyTorch recomputes in the factor's own type, such as NumPy's float32, and else in float64.
        scale_factor = None if recompute_scale_factor else (float(factors[0]), float(factors[1]))
        factors = scale_factor or factors
        size = _scaled(shape[2], factors[0]), _scaled(shape[3], factors[1])
    if size[0] < 1 or size[1] < 1 or shape[1] < 1 or shape[2] < 1 or shape[3] < 1:
        return None
    return Interpolate(size, scale_factor, mode, bool(align_corners), bool(antialias), False)


def remembered_forward_of(
    shape: Sequence[int], size: Any, scale_factor: Any, *others: Any
) -> Interpolate | None:
    """forward_of for an eager call, which is quick the second time. None also where it does not fit."""
    lengths = scale_factor if size is None else size if scale_factor is None else ()
    try:
        height, width = lengths if isinstance(lengths, SEQUENCES) else (lengths, lengths)
        return checked_forward_of(shape, size is None, height, width, *others)
    except (TypeError, ValueError):
        return None


# Typed, since PyTorch takes 1 but not True or 1.0. What is refused stays out, so no tensor is kept alive.
@functools.lru_cache(maxsize=1024, typed=True)
def checked_forward_of(
    shape: Sequence[int], by_factor: bool, height: Any, width: Any, *others: Any
) -> Interpolate:
    """Raises ValueError in place of giving None, or a resize that does not fit."""
    size, scale_factor = (None, (height, width)) if by_factor else ((height, width), None)
    op = forward_of(shape, size, scale_factor, *others)
    if op is None or not fits(op, shape):
        raise ValueError
    return op


def fits(op: Interpolate, shape: Sequence[int]) -> bool:
    """A symbolic size passes, since a test of it would become a bound on it."""
    return all(type(length) is not int or length <= _LONGEST_AXIS for length in (*shape[2:], *op.size))


def comes_from_data(x: Tensor, size: Any) -> bool:
    """Whether a traced call has a size that only the values of a tensor can tell."""
    lengths = [*x.shape, *x.stride(), *(size if isinstance(size, SEQUENCES) else [size])]
    return any(isinstance(length, torch.SymInt) and not length.node.has_hint() for length in lengths)


def hint(length: Any) -> Any:
    """A symbolic size's present value, which sets no guard."""
    return length.node.hint if isinstance(length, torch.SymInt) else length


def _scaled(length: Any, factor: Any) -> Any:
    """floor(length * factor). In integers where that is exact, since the compiler can reason about those."""
    if isinstance(factor, (int, float)) and factor * 256 == math.floor(factor * 256):
        return length * math.floor(factor * 256) // 256
    if isinstance(length, Tensor):  # as a traced tensor's sizes are
        return (length.double() * factor).floor().long()
    return math.floor(length * factor)


def _pair(given: Any, read: Any) -> tuple[Any, Any] | None:
    if not isinstance(given, SEQUENCES):
        given = given, given
    if len(given) != 2:
        return None
    first, second = read(given[0]), read(given[1])
    return None if first is None or second is None else (first, second)


def _is_numpys(value: Any, kind: type) -> bool:
    return type(value).__module__ == "numpy" and isinstance(value, kind)


def _as_length(value: Any) -> Any:
    if isinstance(value, (int, torch.SymInt)):
        return None if isinstance(value, bool) else value
    if isinstance(value, Tensor):
        return value if is_tracing_for_onnx() else None
    return int(value) if _is_numpys(value, numbers.Integral) else None


def _as_factor(value: Any) -> Any:
    if isinstance(value, (torch.SymInt, torch.SymFloat)):
        # The operator takes no symbolic factor, and float() fixes one.
        value = float(value) if value.node.has_hint() else None
    is_number = isinstance(value, (float, int)) or _is_numpys(value, numbers.Real)
    return value if is_number and 0 < value <= _LONGEST_AXIS else None
