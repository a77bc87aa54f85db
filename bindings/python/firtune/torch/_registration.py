"""torch.ops.firtune, for compiling and export. `torch.library.custom_op` would import dynamo."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch._decomp
from torch import Tensor

from firtune.torch._autograd import below_autograd, differentiably
from firtune.torch._composite import compose
from firtune.torch._context import CAN_COMPILE
from firtune.torch._foreign import is_foreign, run_foreign
from firtune.torch._launch import launch
from firtune.torch._operators import Fusible, Interpolate, Operator, Upfirdn2d, empty_output

_library: Any = torch.library.Library("firtune", "DEF")  # type: ignore[no-untyped-call]


def _with_autograd(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    return run_foreign(op, x, f) if is_foreign(x, f) else differentiably(op, x, f, below_autograd)


def _register(
    name: str, overload: str, schema: str, read: Callable[..., tuple[Operator, Tensor, Tensor | None]]
) -> None:
    def kernel(run: Callable[[Operator, Tensor, Tensor | None], Tensor]) -> Callable[..., Tensor]:
        return lambda *arguments: run(*read(*arguments))

    # The output's strides follow the input's, so the compiler must keep the order that it traced.
    tags = {"tags": (torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order)} if CAN_COMPILE else {}
    full_name = name if overload == "default" else f"{name}.{overload}"
    _library.define(full_name + schema, **tags)
    for key, run in {
        "CPU": launch,
        "CUDA": launch,
        "Meta": empty_output,
        "Autograd": _with_autograd,
        "CompositeExplicitAutograd": compose,
        "FuncTorchDynamicLayerFrontMode": compose,
    }.items():
        _library.impl(full_name, kernel(run), key)

    # The ONNX exporter takes the first of these. The second keeps fake tensors from doing so too.
    registered = getattr(getattr(torch.ops.firtune, name), overload)
    torch._decomp.decomposition_table[registered] = kernel(compose)
    torch._decomp.meta_table[registered] = kernel(empty_output)


def _hashable(arguments: tuple[Any, ...]) -> list[Any]:
    return [tuple(one) if isinstance(one, list) else one for one in arguments]


_register(
    "upfirdn2d",
    "default",
    "(Tensor x, Tensor? f, int[2] up, int[2] down, SymInt[4] padding, bool flip_filter, float gain)"
    " -> Tensor",
    lambda x, f, *others: (Upfirdn2d(*_hashable(others)), x, f),
)
_RESIZE = (
    "(Tensor x, SymInt[2] size, float[]? scale_factor, str mode, bool align_corners, bool antialias,"
    " bool backward) -> Tensor"
)
for _name in "interpolate", "interpolate_backward":
    _register(_name, "default", _RESIZE, lambda x, *others: (Interpolate(*_hashable(others)), x, None))
    _register(_name, "fusible", _RESIZE, lambda x, *others: (Fusible(*_hashable(others)), x, None))
