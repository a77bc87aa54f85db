"""Reads and checks the arguments that several functions have. NumPy's numbers pass."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch import Tensor

_FLOAT32_MAX = torch.finfo(torch.float32).max


def check_tensor(name: str, given: Any) -> None:
    if not isinstance(given, Tensor):
        raise TypeError(f"firtune: {name} is a {type(given).__name__}; expected a tensor.")


def integer(name: str, given: Any) -> int:
    try:
        return given if type(given) is int else operator.index(given)
    except TypeError:
        raise TypeError(f"firtune: {name} is {given!r}; expected an integer.") from None


def number(name: str, given: Any) -> float:
    if type(given) is not float and (isinstance(given, str) or not hasattr(type(given), "__float__")):
        raise TypeError(f"firtune: {name} is {given!r}; expected a number.")
    if not abs(float(given)) <= _FLOAT32_MAX:
        raise ValueError(f"firtune: {name} is {given}; expected a finite number within the range of float32.")
    return float(given)


def limit(clamp: Any) -> float | None:
    """An infinite clamp is none."""
    if clamp is None or clamp == float("inf"):
        return None
    if number("clamp", clamp) < 0:
        raise ValueError(f"firtune: clamp is {clamp}; expected 0 or more, or None.")
    return float(clamp)


def check_bias(b: Tensor | None, x: Tensor, dim: int) -> None:
    # In a trace, a test of a size would become part of the graph.
    if b is None or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return
    if not -x.ndim <= dim < x.ndim:
        raise ValueError(f"firtune: dim is {dim}; expected an axis of the shape {list(x.shape)}.")
    if b.ndim != 1 or b.shape[0] != x.shape[dim]:
        raise ValueError(
            f"firtune: the bias b has the shape {list(b.shape)}; "
            f"expected [{x.shape[dim]}], a value for each position along axis {dim} of {list(x.shape)}."
        )
