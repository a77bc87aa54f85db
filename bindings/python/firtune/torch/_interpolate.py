"""interpolate and its transpose, with the arguments of torch.nn.functional.interpolate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _is_any_autocast_enabled

from firtune.torch import _context, _pytorch
from firtune.torch._arguments import check_tensor
from firtune.torch._context import is_compiling, is_intercepted, is_plain
from firtune.torch._dispatch import apply
from firtune.torch._interpolate_arguments import (
    cached_parse_arguments,
    has_data_dependent_size,
    parse_arguments,
    within_limits,
)
from firtune.torch._interpolate_operator import MODES
from firtune.torch._operator import FLOAT_TYPES
from firtune.torch._shortcuts import key_of, shortcuts


class LanczosError(ValueError, NotImplementedError):
    """For a bad Lanczos call PyTorch raises the first of these, or the second if it lacks the mode."""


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

    It covers float tensors of rank 3 to 5 in every mode, and has `lanczos` even where PyTorch has not.
    """
    arguments = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    if is_compiling():
        if _context.is_subclass(input):
            return (lanczos if mode == "lanczos" else _pytorch.function)(input, *arguments)  # type: ignore[no-any-return]
        from firtune.torch import _dynamo  # Dynamo does the import as it traces this line

        return _dynamo.interpolate(input, *arguments)
    key = key_of((input,), "interpolate", arguments, _is_any_autocast_enabled())
    if shortcut := shortcuts.get(key):
        return shortcut((input,))  # type: ignore[no-any-return]
    if is_plain(input) and not is_intercepted():
        op = cached_parse_arguments(input.shape, arguments) if input.dtype in FLOAT_TYPES else None
        if op:
            # The key does not say for which device autocast is on.
            may_widen = _is_any_autocast_enabled() and input.element_size() == 2
            return apply(op, (_pytorch.autocast(op, input),), None if may_widen else key)  # type: ignore[no-any-return]
    elif _is_covered(input, size):
        shape = input.shape
        op = parse_arguments(shape, *arguments)
        if op and within_limits(op, shape):
            return apply(op, (_pytorch.autocast(op, input),))  # type: ignore[no-any-return]
    return lanczos(input, *arguments) if mode == "lanczos" else _pytorch.fall_back(input, arguments)


def lanczos(x: Tensor, size: Any, *others: Any) -> Any:
    """For the calls that in another mode would go to PyTorch."""
    check_tensor("input", x)
    op = parse_arguments(x.shape, _numbers(size), *others) if x.dtype in FLOAT_TYPES else None
    if op is not None:
        return apply(op, (x,))
    if _pytorch.HAS_LANCZOS:
        return _pytorch.fall_back(x, (size, *others))
    scale_factor, _, align_corners, _, antialias = others
    raise LanczosError(
        f"firtune: no Lanczos resize takes a {x.dtype} {list(x.shape)} with {size=}, {scale_factor=}, "
        f"{align_corners=} and {antialias=}.\n"
        "  Give a float [N, C, H, W], antialias=True, and a size or factors that leave an output. "
        "For uint8, use resize_image."
    )


def _is_covered(x: Any, size: Any) -> bool:
    if type(x) in _context.TRACED_TYPES:
        if has_data_dependent_size(x, size):
            return False
    elif type(x) not in _context.PLAIN_TYPES:
        return False
    return (
        not _context.has_own_function_mode()
        and x.dtype in FLOAT_TYPES
        and (x.is_cuda or x.is_cpu)
        and x.layout == torch.strided
        and not x.is_nested
        and not _context.has_names(x)
        # A model from torch.jit.trace should load without firtune.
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
    """The gradient of `interpolate` for an input of `input_shape`.

    The other arguments are the forward's. Without `size` or `scale_factor`, the size is `grad_output`'s.
    """
    flags = mode, align_corners, recompute_scale_factor, antialias
    key = not is_compiling() and key_of(
        (grad_output,), "interpolate_backward", input_shape, size, scale_factor, flags
    )
    if key and (shortcut := shortcuts.get(key)):
        return shortcut((grad_output,))  # type: ignore[no-any-return]
    check_tensor("grad_output", grad_output)
    size = grad_output.shape[2:] if size is None and scale_factor is None else _numbers(size)
    op = parse_arguments(input_shape, size, scale_factor, *flags)
    if op is None:
        raise ValueError(
            f"firtune: no resize has input_shape={list(input_shape)}, {size=}, {scale_factor=}, {mode=}, "
            f"{align_corners=}, {recompute_scale_factor=} and {antialias=}.\n"
            "  Give 3 to 5 axes, a size or factors that leave an output, and one of "
            f"{', '.join(MODES.get(len(input_shape), MODES[4]))}. The flags are as in PyTorch."
        )
    expected = [*input_shape[:2], *op.size]
    if list(grad_output.shape) != expected:
        raise ValueError(
            f"firtune: grad_output has the shape {list(grad_output.shape)}; expected {expected}, "
            "that of the forward's result."
        )
    return apply(op.adjoint(input_shape), (grad_output,), key)  # type: ignore[no-any-return]


def _numbers(size: Any) -> Any:
    """With numbers in place of tensors, unless those are the sizes of a traced tensor."""
    if isinstance(size, (list, tuple)):
        return [_numbers(one) for one in size]
    is_number = isinstance(size, Tensor) and size.numel() == 1 and not _context.is_tracing_for_onnx()
    return size.item() if is_number else size
