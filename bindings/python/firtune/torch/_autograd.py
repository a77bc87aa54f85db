"""The way that a call takes, and its derivatives.

A plain eager call goes straight to the library, since the dispatcher costs tens of microseconds for an
operator written in Python. Whatever watches or rewrites operators gets the registered one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.grad import conv2d_weight
from torch.overrides import has_torch_function_unary

from firtune.torch._launch import launch
from firtune.torch._operators import Operator, Upfirdn2d, filter_size

CAN_COMPILE = torch.__version__ >= "2.4"
is_compiling: Callable[[], bool] = torch.compiler.is_dynamo_compiling if CAN_COMPILE else lambda: False

Execute = Callable[[Operator, Tensor, "Tensor | None"], Tensor]


def apply(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    if is_compiling():
        return op.dispatch(x, f)
    if torch._C._are_functorch_transforms_active():
        return _Transformed.call(op, x, f, apply)
    if (
        _is_plain(x)
        and (f is None or _is_plain(f))
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._get_tracing_state()
    ):
        return differentiably(op, x, f, launch)
    return op.dispatch(x, f)


def differentiably(op: Operator, x: Tensor, f: Tensor | None, execute: Execute) -> Tensor:
    needs_gradient = x.requires_grad or (f is not None and f.requires_grad)
    if (needs_gradient and torch.is_grad_enabled()) or forward_ad._current_level >= 0:
        return _Resample.call(op, x, f, execute)
    return execute(op, x, f)


def _is_plain(x: Tensor) -> bool:
    """Whether its values are just those at its address, on a device that the library knows."""
    return (
        (type(x) is Tensor or type(x) is torch.nn.Parameter)
        and not has_torch_function_unary(x)
        and (x.is_cuda or x.is_cpu)
        and torch._C._has_storage(x)
        and not x.is_neg()
        and not x._is_zerotensor()
    )


def _save(ctx: Any, op: Operator, x: Tensor, f: Tensor | None) -> None:
    ctx.op, ctx.input_shape = op, x.shape
    ctx.set_materialize_grads(False)
    if f is not None:
        ctx.save_for_backward(f, x if f.requires_grad else None)
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(f, x)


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

    @classmethod
    def call(cls, op: Operator, x: Tensor, f: Tensor | None, execute: Execute) -> Tensor:
        # One opaque argument: torch.func would look into a tuple, and torch.jit.trace refuses one.
        y: Tensor = cls.apply(x, f, _Call(op, execute))  # type: ignore[no-untyped-call]
        return y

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
            apply(ctx.op.adjoint(ctx.input_shape, gradient.shape, f), gradient, f) if for_input else None,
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


class _Call:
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
