"""Tells a program which kernel each of its calls got, and why."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from firtune._capi import Plan

# The reasons for which a call is left to PyTorch.
NOT_COVERED, OTHER_VALUES, FASTER = "not_covered", "other_values", "faster"


class Explanation(NamedTuple):
    """One call."""

    operator: str  # its name in torch.ops.firtune
    shape: tuple[int, ...]  # of the first input
    dtype: torch.dtype
    device: torch.device
    kernel: str  # its family and parameters; or "pytorch"
    match: str  # exact, nearest, other_device or default; or the rule by which PyTorch got the call
    table: str | None  # the path of the table that holds the entry. None where a rule chose
    checked: bool  # whether this very kernel passed the tuner's checks on this architecture


listeners: dict[object, Callable[[Explanation], None]] = {}


@contextlib.contextmanager
def explain() -> Iterator[list[Explanation]]:
    """Gives a list, which gains an `Explanation` for each call that any thread makes in the `with`."""
    key = object()
    calls: list[Explanation] = []
    listeners[key] = calls.append
    try:
        yield calls
    finally:
        del listeners[key]


def note_plan(operator: str, x: Tensor, plan: Plan) -> None:
    _note(operator, x, plan.config, plan.match, plan.table, plan.checked)


def note_pytorch(x: Tensor, rule: str, operator: str = "interpolate") -> None:
    if isinstance(x, Tensor) and not x.is_nested:
        _note(operator, x, "pytorch", rule, None, False)


def _note(operator: str, x: Tensor, kernel: str, match: str, table: str | None, checked: bool) -> None:
    call = Explanation(operator, tuple(x.shape), x.dtype, x.device, kernel, match, table, checked)
    for listener in list(listeners.values()):
        listener(call)
