"""The way that a call takes, and its derivatives.

A plain eager call goes straight to the library, since the dispatcher costs tens of microseconds for an
operator written in Python. Whatever watches or rewrites operators gets the registered one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C._autograd import _profiler_enabled
from torch.autograd import forward_ad
from torch.nn.grad import conv2d_weight

from firtune.torch import _context
from firtune.torch._composite import compose
from firtune.torch._foreign import is_foreign, run_foreign
from firtune.torch._launch import launch
from firtune.torch._operators import ContiguousGradient, Operator, Upfirdn2d, filter_size

Execute = Callable[[Operator, Tensor, "Tensor | None"], Tensor]


def apply(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    if _context.is_compiling():
        return op.dispatch(x, f)
    if _context.is_direct(x) and (f is None or _context.is_plain(f)):
        return directly(op, x, f)
    if torch._C._are_functorch_transforms_active() and not _context.is_functionalizing():
        return _Transformed.apply(x, f, _Call(op, apply))  # type: ignore[no-any-return, no-untyped-call]
    if _context.is_tracing_for_onnx():
        return compose(op, x, f)
    if is_foreign(x, f):  # in inference mode, the registered operator would not find that out
        return run_foreign(op, x, f)
    return op.dispatch(x, f)


def directly(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    """The profiler learns of a call, its name and its shapes from the dispatcher."""
    return differentiably(op, x, f, below_autograd if _profiler_enabled() else launch)


def below_autograd(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    guard = torch._C._AutoDispatchBelowAutograd()  # PyTorch 2.0 cannot use it in a `with`
    try:
        return op.dispatch(x, f)
    finally:
        del guard


def differentiably(op: Operator, x: Tensor, f: Tensor | None, execute: Execute) -> Tensor:
    needs_gradient = x.requires_grad or (f is not None and f.requires_grad)
    if (needs_gradient and torch.is_grad_enabled()) or forward_ad._current_level >= 0:
        return _resample(x, f, _Call(op, execute))
    return execute(op, x, f)


def _savable(x: Tensor) -> Tensor:
    return x.clone() if x.is_inference() else x


def _save(ctx: Any, op: Operator, x: Tensor, f: Tensor | None) -> None:
    ctx.op, ctx.input_shape = op, x.shape
    ctx.set_materialize_grads(False)
    if f is not None:
        ctx.save_for_backward(_savable(f), _savable(x) if f.requires_grad else None)
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(f, x)


def _input_gradient(op: Operator, shape: torch.Size, f: Tensor | None, gradient: Tensor) -> Tensor:
    adjoint = op.adjoint(shape, gradient.shape, f)
    if not isinstance(op, ContiguousGradient):
        return apply(adjoint, gradient, f)
    if gradient.numel() < shape.numel():  # the smaller of the two is reordered
        gradient = gradient.to(memory_format=torch.contiguous_format)
    return apply(adjoint, gradient, f).to(memory_format=torch.contiguous_format)


def _filter_gradient(op: Upfirdn2d, x: Tensor, f: Tensor, gradient: Tensor) -> Tensor:
    """That of a convolution's weight, with every plane as one image of a batch."""
    padded = apply(Upfirdn2d(op.up, (1, 1), op.padding, False, op.gain), x.to(f.dtype), None)
    taps_x, taps_y = filter_size(f)
    square: Tensor = conv2d_weight(  # type: ignore[no-untyped-call]
        padded.reshape(-1, 1, *padded.shape[2:]),
        (1, 1, taps_y, taps_x),
        gradient.to(f.dtype).reshape(-1, 1, *gradient.shape[2:]),
        stride=(op.down[1], op.down[0]),
    )[0, 0]
    if not op.flip_filter:
        square = square.flip(0, 1)
    return square if f.ndim == 2 else ((square + square.T) * f).sum(1)


class _Resample(torch.autograd.Function):
    """Each operator is linear in its input, and its transpose is an operator again."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, f: Tensor | None, call: _Call) -> Tensor:
        _save(ctx, call.op, x, f)
        return call.execute(call.op, x, f)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor | None) -> tuple[Tensor | None, Tensor | None, None]:
        if gradient is None:
            return None, None, None
        saved: Any = ctx.saved_tensors or (None, None)
        f, x = saved
        for_input, for_filter, _ = ctx.needs_input_grad
        return (
            _input_gradient(ctx.op, ctx.input_shape, f, gradient) if for_input else None,
            _filter_gradient(ctx.op, x, f, gradient) if for_filter else None,
            None,
        )

    @staticmethod
    def jvp(ctx: Any, dx: Tensor | None, df: Tensor | None, _: None) -> Tensor:
        f, x = ctx.saved_tensors
        terms = [] if dx is None else [apply(ctx.op, dx, f)]
        if df is not None:
            terms.append(apply(ctx.op, x, df if df.ndim == 2 else df.outer(f) + f.outer(df)))
        return sum(terms[1:], terms[0])


# Function.apply, less its checks for torch.func, which take a tenth of a small call.
_resample: Callable[..., Tensor] = super(torch.autograd.Function, _Resample).apply


class _Call:
    """One opaque argument: torch.func would look into a tuple, and torch.jit.trace refuses one."""

    __slots__ = ("execute", "op")

    def __init__(self, op: Operator, execute: Execute) -> None:
        self.op, self.execute = op, execute


class _Transformed(_Resample):
    """The form that torch.func needs. PyTorch inspects its signature at every call, which is slow."""

    @staticmethod
    def forward(x: Tensor, f: Tensor | None, call: _Call) -> Tensor:  # type: ignore[override]
        return call.execute(call.op, x, f)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        x, f, call = inputs
        _save(ctx, call.op, x, f)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], x: Tensor, f: Any, call: _Call) -> tuple[Tensor, int]:
        x_dim, f_dim, _ = in_dims
        x = x.expand(info.batch_size, *x.shape) if x_dim is None else x.movedim(x_dim, 0)
        if f_dim is None:
            return torch.unflatten(apply(call.op, x.flatten(0, 1), f), 0, x.shape[:2]), 0
        return torch.stack([apply(call.op, x[i], f.select(f_dim, i)) for i in range(info.batch_size)]), 0
