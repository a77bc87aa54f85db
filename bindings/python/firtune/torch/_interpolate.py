"""interpolate and its transpose, with the arguments of torch.nn.functional.interpolate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from firtune._capi import MODES
from firtune.torch import _context, _pytorch
from firtune.torch._autograd import apply, directly
from firtune.torch._operators import DTYPES
from firtune.torch._resize import comes_from_data, fits, forward_of, remembered_forward_of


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
    arguments = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    if _context.is_compiling():
        if _context.is_subclass(input):
            return _pytorch.function(input, *arguments)  # type: ignore[no-any-return]
        from firtune.torch import _dynamo  # Dynamo does the import as it reads this line

        return _dynamo.interpolate(input, *arguments)
    if _context.is_direct(input):
        op = remembered_forward_of(input.shape, *arguments) if input.dtype in DTYPES else None
        if op:
            return directly(op, _pytorch.autocast(op, input), None)
    elif _is_covered(input, size):
        shape = input.shape
        op = forward_of(shape, *arguments)
        if op and fits(op, shape):
            return apply(op, _pytorch.autocast(op, input), None)
    return _pytorch.hand_over(input, arguments)


def _is_covered(x: Any, size: Any) -> bool:
    if type(x) in _context.TRACED_TYPES:
        if comes_from_data(x, size):
            return False
    elif type(x) not in _context.PLAIN_TYPES:
        return False
    return (
        not _context.has_own_function_mode()
        and x.dtype in DTYPES
        and (x.is_cuda or x.is_cpu)
        and x.layout == torch.strided
        and not x.is_nested
        and not _context.has_names(x)
        # A traced model is mostly meant to run elsewhere.
        and (not torch._C._is_tracing() or _context.is_tracing_for_onnx())
    )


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
    elif not _context.is_tracing_for_onnx():
        size = [_number(one) for one in size] if isinstance(size, (list, tuple)) else _number(size)
    op = forward_of(input_shape, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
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


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
