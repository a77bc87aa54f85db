"""Reads factors and padding as StyleGAN's code writes them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import torch

from firtune.torch._context import is_tracing_for_onnx


def pair(name: str, value: int | Sequence[int]) -> tuple[int, int]:
    """(x, y), from that or from one number."""
    if type(value) is int:
        return value, value
    values = _integers(name, value)
    if len(values) not in (1, 2):
        raise ValueError(f"firtune: {name} is {value}; expected one integer, or (x, y).")
    return values[0], values[-1]


def sides(padding: int | Sequence[int]) -> tuple[int, int, int, int]:
    """(left, right, top, bottom), from that, from (x, y) or from one number."""
    if type(padding) is int:
        return padding, padding, padding, padding
    values = _integers("padding", padding)
    if len(values) == 4:
        return values[0], values[1], values[2], values[3]
    if len(values) not in (1, 2):
        raise ValueError(
            f"firtune: padding is {padding}; expected one integer, (x, y) or (left, right, top, bottom)."
        )
    return values[0], values[0], values[-1], values[-1]


def _integers(name: str, given: Any) -> list[Any]:
    values = given if isinstance(given, (list, tuple)) else [given]
    try:
        # operator.index would fix a symbolic size at its present value.
        return [one if isinstance(one, (int, torch.SymInt)) else _integer(one) for one in values]
    except TypeError:
        raise TypeError(f"firtune: {name} is {given!r}; expected integers.") from None


def _integer(value: Any) -> Any:
    """The sizes of a traced tensor are tensors."""
    return value if isinstance(value, torch.Tensor) and is_tracing_for_onnx() else operator.index(value)
