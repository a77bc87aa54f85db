"""torch.ops.firtune, for compiling and export. `torch.library.custom_op` would import dynamo."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from firtune.torch._autograd import CAN_COMPILE, differentiably
from firtune.torch._launch import launch
from firtune.torch._operators import Interpolate, Operator, Upfirdn2d, empty_output

_library: Any = torch.library.Library("firtune", "DEF")  # type: ignore[no-untyped-call]


def _below_autograd(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    guard = torch._C._AutoDispatchBelowAutograd()  # PyTorch 2.0 cannot use it in a `with`
    try:
        return op.dispatch(x, f)
    finally:
        del guard


def _register(schema: str, read: Callable[..., tuple[Operator, Tensor, Tensor | None]]) -> None:
    # The output's strides follow the input's, so the compiler must keep the order that it traced.
    tags = {"tags": (torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order)} if CAN_COMPILE else {}
    name = _library.define(schema, **tags)
    for device in "CPU", "CUDA":
        _library.impl(name, lambda *arguments: launch(*read(*arguments)), device)
    _library.impl(name, lambda *arguments: empty_output(*read(*arguments)), "Meta")
    _library.impl(name, lambda *arguments: differentiably(*read(*arguments), _below_autograd), "Autograd")


def _hashable(arguments: tuple[Any, ...]) -> list[Any]:
    return [tuple(one) if isinstance(one, list) else one for one in arguments]


_register(
    "upfirdn2d(Tensor x, Tensor? f, int[2] up, int[2] down, SymInt[4] padding, bool flip_filter, float gain)"
    " -> Tensor",
    lambda x, f, *others: (Upfirdn2d(*_hashable(others)), x, f),
)
_register(
    "interpolate(Tensor x, SymInt[2] size, float[]? scale_factor, str mode, bool align_corners,"
    " bool antialias, bool backward) -> Tensor",
    lambda x, *others: (Interpolate(*_hashable(others)), x, None),
)
