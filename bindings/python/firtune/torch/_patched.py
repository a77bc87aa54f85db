"""What F.interpolate does under patch(): it runs firtune where that changes nothing but speed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Optional

import torch
from torch import Tensor
from torch._C import _get_deterministic_algorithms, _is_tracing
from torch.overrides import has_torch_function_unary

from firtune._capi import MODES
from firtune.torch import _compiled, _context, _explain, _pytorch
from firtune.torch._autograd import apply, directly
from firtune.torch._context import PLAIN_TYPES, TRACED_TYPES, is_compiling
from firtune.torch._operators import DTYPES, ContiguousGradient, Interpolate
from firtune.torch._resize import SEQUENCES, checked_forward_of
from firtune.torch._speed import pytorch_is_faster

# All that a call's sizes and arguments decide: the operator; whether it is on a GPU; the rules by which
# PyTorch gets it, without autograd and with; and PyTorch's kernel with its arguments.
_Route = tuple[Interpolate, bool, Sequence[Optional[str]], Callable[..., Tensor], tuple[Any, ...]]


def interpolate(
    x: Tensor, size: Any, factor: Any, mode: str, corners: Any, recompute: Any, antialias: Any
) -> Tensor:
    """A small call spends much of its time here, and must still take no longer than in PyTorch's function."""
    if is_compiling() or has_torch_function_unary(x):
        # A function mode passes the call on, and it comes here again without the mode.
        return _pytorch.interpolate(x, size, factor, mode, corners, recompute, antialias)
    route = None
    if type(x) in PLAIN_TYPES:
        if x.ndim == 4 and mode in MODES and (size is None) != (factor is None) and not _is_tracing():
            lengths = factor if size is None else size
            try:
                height, width = lengths if isinstance(lengths, SEQUENCES) else (lengths, lengths)
                tensor = x.shape, x.stride(), x.dtype, x.device, size is None, mode
                route = _route(tensor, height, width, corners, recompute, antialias)
            except (TypeError, ValueError, RuntimeError):  # such as from an array, or a sparse tensor
                pass
    elif type(x) in TRACED_TYPES:
        return _compiled.interpolate(x, (size, factor, mode, corners, recompute, antialias))
    if route is None:
        if _explain.listeners:
            _explain.note_pytorch(x, _explain.NOT_COVERED)
        return _pytorch.interpolate(x, size, factor, mode, corners, recompute, antialias)

    op, on_gpu, rules, kernel, kernel_arguments = route
    if on_gpu and _get_deterministic_algorithms():
        return _deterministically(op, x, (size, factor, mode, corners, recompute, antialias))
    rule = rules[x.requires_grad and torch.is_grad_enabled()]
    if rule is None:
        if _context.is_direct(x):
            return directly(op, _pytorch.autocast(op, x), None)
        if rules[True] is None and _is_transformed(x):
            return apply(op, _pytorch.autocast(op, x), None)
    if _explain.listeners:
        _explain.note_pytorch(x, rule or _explain.NOT_COVERED)
    return kernel(x, *kernel_arguments)


@functools.lru_cache(maxsize=1024, typed=True)  # typed as checked_forward_of is
def _route(tensor: tuple[Any, ...], height: Any, width: Any, *others: Any) -> _Route:
    shape, strides, dtype, device, by_factor, mode = tensor
    op = checked_forward_of(shape, by_factor, height, width, mode, *others)
    if device.type not in ("cpu", "cuda"):
        raise ValueError
    on_gpu = device.type == "cuda"
    rules: Sequence[str | None]
    if dtype not in DTYPES or (not on_gpu and _pytorch.cpu_lacks(op, dtype)):
        rules = _explain.NOT_COVERED, _explain.NOT_COVERED
    elif not on_gpu and _pytorch.cpu_differs(op, shape, dtype):
        rules = _explain.OTHER_VALUES, _explain.OTHER_VALUES
    else:
        forward, training = pytorch_is_faster(op, shape, strides, dtype, on_gpu)
        rules = _explain.FASTER if forward else None, _explain.FASTER if training else None
    op = ContiguousGradient(*op) if mode == "bicubic" else op
    return op, on_gpu, rules, *_pytorch.kernel_call(op)


def _is_transformed(x: Tensor) -> bool:
    """Whether torch.func has the call, and nothing else does."""
    if not torch._C._are_functorch_transforms_active() or torch._C._len_torch_dispatch_stack():
        return False
    while torch._C._functorch.is_functorch_wrapped_tensor(x):
        x = torch._C._functorch.get_unwrapped(x)
    return _context.is_plain(x) and not _context.is_functionalizing()


def _deterministically(op: Interpolate, x: Tensor, arguments: tuple[Any, ...]) -> Tensor:
    """On a GPU, PyTorch then refuses a backward or leaves its kernel for slow code, by mode and release."""
    if x.dtype not in DTYPES or not (_context.is_direct(x) or _is_transformed(x)):
        return _pytorch.hand_over(x, arguments)
    widened = _pytorch.autocast(op, x)
    if widened is x and not op.gives_channels_last(x.shape, x.stride()):
        return apply(op, x, None)
    dtype, channels_last = _deterministic_result(
        op.mode, op.antialias, x.shape[1], x.dtype, x.device, widened is not x
    )
    y = apply(op, widened if dtype == widened.dtype else x, None)
    return y if channels_last else y.to(memory_format=torch.contiguous_format)


@functools.cache
def _deterministic_result(
    mode: str, antialias: bool, channels: int, dtype: torch.dtype, device: torch.device, autocast: bool
) -> tuple[torch.dtype, bool]:
    """The slow code's type, and whether it keeps channels last."""
    x = torch.empty(2, channels, 2, 2, dtype=dtype, device=device, memory_format=torch.channels_last)
    y = _pytorch.interpolate(x, 3, mode=mode, antialias=antialias)
    return y.dtype, y.stride(1) == 1
