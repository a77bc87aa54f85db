"""The operator behind interpolate and its transpose."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from firtune.torch import _interpolate_composite
from firtune.torch._dispatch import apply, register
from firtune.torch._operator import Inputs, Operand, empty_images

_ANY_RANK = "nearest", "nearest-exact", "area"
MODES = {
    3: (*_ANY_RANK, "linear"),
    4: (*_ANY_RANK, "bilinear", "bicubic", "lanczos"),
    5: (*_ANY_RANK, "trilinear"),
}


class Interpolate(NamedTuple):
    """An `Operator` with one input. It is linear, and its transpose is itself with `transposed` toggled."""

    size: Sequence[int]  # this call's result along each axis of space, also for a backward
    scale_factor: Sequence[float] | None  # the forward's, where it decides the sample positions
    mode: str
    align_corners: bool
    antialias: bool
    transposed: bool  # whether it is interpolate_backward

    @property
    def name(self) -> str:
        return "interpolate_backward" if self.transposed else "interpolate"

    @property
    def operands(self) -> Sequence[Operand]:
        return _OPERANDS

    def registered(self) -> Callable[..., Any]:
        ops = torch.ops.firtune
        return (ops.interpolate_backward if self.transposed else ops.interpolate).default

    def fields(self, inputs: Inputs) -> Mapping[str, Any]:
        forward_size = inputs[0].shape[2:] if self.transposed else self.size
        return {
            "mode": self.mode,
            "size": forward_size if self.scale_factor is None else None,
            "scale_factor": self.scale_factor,
            "align_corners": self.align_corners,
            "antialias": self.antialias,
        }

    def empty_result(self, inputs: Inputs) -> Tensor:
        (x,) = inputs
        if self.mode not in MODES.get(x.ndim, ()) or len(self.size) != x.ndim - 2:
            raise ValueError(
                f"firtune: the input has the shape {list(x.shape)}, which does not suit "
                f"the mode {self.mode!r} and the size {list(self.size)}."
            )
        return empty_images(x, self.size, self.keeps_channels_last(x.shape, x.stride()))

    def keeps_channels_last(self, shape: Sequence[int], strides: Sequence[int]) -> bool:
        """Whether PyTorch's result has its channels last."""
        if self.mode == "area" and len(shape) == 3:  # it pools a signal as an image of one row
            return is_channels_last(
                (*shape[:2], 1, shape[2]), (*strides[:2], shape[2] * strides[2], strides[2])
            )
        pools_planes = self.mode == "area" and len(shape) == 5
        return len(shape) > 3 and not pools_planes and is_channels_last(shape, strides)

    def adjoint(self, input_shape: Sequence[int]) -> Interpolate:
        size = tuple(input_shape[2:])
        return type(self)(
            size, self.scale_factor, self.mode, self.align_corners, self.antialias, not self.transposed
        )

    def save(self, ctx: Any, inputs: Inputs, result: Tensor) -> None:
        ctx.input_shape = inputs[0].shape

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        return (apply(self.adjoint(ctx.input_shape), (gradients[0],)),)

    def jvp(self, inputs: Inputs, tangents: Sequence[Any]) -> Any:
        return apply(self, (tangents[0],))

    def compose(self, inputs: Inputs) -> Tensor:
        return _interpolate_composite.compose(self, inputs[0])


class ContiguousGradient(Interpolate):
    """Gives its input a contiguous gradient in either memory format, as some of PyTorch's kernels do."""

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        return (_gradient(self, ctx, gradients[0], channels_last=False),)


class GradientLikeResult(Interpolate):
    """Gives its input a gradient in the memory format of its result, as PyTorch's area does."""

    def save(self, ctx: Any, inputs: Inputs, result: Tensor) -> None:
        x, ctx.input_shape = inputs[0], inputs[0].shape
        # Its CUDA kernel leaves contiguous strides alone where they count as channels last too.
        is_both = x.is_cuda and (x.shape[1] == 1 or x.shape[2:].numel() == 1)
        ctx.channels_last = not is_both and self.keeps_channels_last(x.shape, x.stride())

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        return (_gradient(self, ctx, gradients[0], ctx.channels_last),)


def _gradient(op: Interpolate, ctx: Any, dy: Tensor, channels_last: bool) -> Tensor:
    def ordered(x: Tensor) -> Tensor:
        return x.to(memory_format=torch.channels_last if channels_last else torch.contiguous_format)

    is_signal = dy.ndim == 3
    if dy.numel() < ctx.input_shape.numel() and not is_signal:  # reorder the smaller of the two
        dy = ordered(dy)
    dx: Tensor = apply(Interpolate(*op).adjoint(ctx.input_shape), (dy,))
    return ordered(dx.unsqueeze(2)).squeeze(2) if is_signal else ordered(dx)


def with_pytorchs_gradient(op: Interpolate) -> Interpolate:
    """The same operator, whose gradient has the strides that PyTorch's has."""
    if op.mode == "area":
        return GradientLikeResult(*op)
    contiguous = op.mode in ("bicubic", "lanczos") or (len(op.size) == 3 and op.mode != "trilinear")
    return ContiguousGradient(*op) if contiguous else op


class Fusible(Interpolate):
    """A call that patch() took from PyTorch, and that Inductor may replace with its own code."""

    def registered(self) -> Callable[..., Any]:
        return getattr(torch.ops.firtune, self.name).fusible  # type: ignore[no-any-return]


_OPERANDS = Operand("input"), Operand("output")
_SCHEMA = (
    "(Tensor x, SymInt[] size, float[]? scale_factor, str mode, bool align_corners, bool antialias,"
    " bool backward) -> Tensor"
)
for _name in "interpolate", "interpolate_backward":
    register(_name, _SCHEMA, Interpolate)
    register(f"{_name}.fusible", _SCHEMA, Fusible)


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """As PyTorch reads strides: they grow in the order C, W, H, D, N. A doubtful case is contiguous."""
    least = 0
    for axis in 1, *range(len(shape) - 1, 1, -1), 0:
        size, stride = shape[axis], strides[axis]
        if size == 0 or stride < max(least, 1) or (axis == 0 and least == strides[1]):
            return False
        least = size * stride
    return True
