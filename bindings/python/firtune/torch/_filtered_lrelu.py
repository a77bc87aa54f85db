"""filtered_lrelu: the layer of StyleGAN3, and its derivatives."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, pad

from firtune.torch._arguments import check_bias, check_tensor, integer, limit, number
from firtune.torch._context import is_compiling
from firtune.torch._dispatch import apply, register
from firtune.torch._operator import (
    Inputs,
    Operand,
    check_images,
    composed_gradients,
    composed_tangent,
    empty_images_like,
    empty_sums,
    plus_bias,
    savable,
    widened,
)
from firtune.torch._shortcuts import key_of, shortcuts
from firtune.torch._upfirdn2d import Upfirdn2d, filter_size, sides

MAX_FACTOR, MAX_TAPS = 256, 1024
_STATE_ROWS, _STATE_COLUMNS = 4, 8  # see docs/reference/operators.md


def filtered_lrelu(
    x: Tensor,
    fu: Tensor | None = None,
    fd: Tensor | None = None,
    b: Tensor | None = None,
    up: int = 1,
    down: int = 1,
    padding: int | Sequence[int] = 0,
    gain: float = math.sqrt(2),
    slope: float = 0.2,
    clamp: float | None = None,
    flip_filter: bool = False,
) -> Tensor:
    """Adds a bias, upsamples, applies a leaky ReLU, a gain and a clamp, and downsamples.

    Args:
        x: `[N, C, H, W]`, with any strides. The result has its type and memory format.
        fu, fd: the filters, each `[h, w]`; or `[n]`, applied along both axes; or None.
        b: `[C]`, or None. The padding gets none of it.
        padding: one number, `(x, y)` or `(left, right, top, bottom)`, in upsampled pixels. Negative crops.
        clamp: keeps the activation between `-clamp` and `clamp`.
        flip_filter: correlate in place of convolving.
    """
    key = not is_compiling() and key_of(
        (x, fu, fd, b), "filtered_lrelu", up, down, padding, gain, slope, clamp, flip_filter
    )
    if key and (shortcut := shortcuts.get(key)):
        return shortcut((x, fu, fd, b))[0]  # type: ignore[no-any-return]
    check_tensor("the input x", x)
    for name, given in ("fu", fu), ("fd", fd), ("the bias b", b):
        if given is not None:
            check_tensor(name, given)
    wants_gradient = torch.is_grad_enabled() and (x.requires_grad or (b is not None and b.requires_grad))
    op = FilteredLrelu(
        integer("up", up),
        integer("down", down),
        sides(padding),
        number("gain", gain),
        number("slope", slope),
        limit(clamp),
        bool(flip_filter),
        # A trace must be the same with and without gradients. The backward then makes the state.
        wants_gradient and not torch.jit.is_tracing(),  # type: ignore[attr-defined, no-untyped-call]
    )
    y: Tensor = apply(op, (x, fu, fd, b), key)[0]
    return y


class FilteredLrelu(NamedTuple):
    """An `Operator`. Its inputs are the images, the two filters and the bias. It gives images and a state."""

    up: int
    down: int
    padding: Sequence[int]  # left, right, top, bottom
    gain: float
    slope: float
    clamp: float | None
    flip_filter: bool
    state: bool  # whether it gives one

    @property
    def name(self) -> str:
        return "filtered_lrelu"

    @property
    def operands(self) -> Sequence[Operand]:
        return _OPERANDS

    def registered(self) -> Callable[..., Any]:
        return torch.ops.firtune.filtered_lrelu.default

    def fields(self, inputs: Inputs) -> Mapping[str, Any]:
        return self._asdict()

    def empty_result(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        x, fu, fd, _ = inputs
        _check(self, inputs)
        (height, width), size = _sizes(self, x.shape[2:], fu, fd)
        rows = (height + _STATE_ROWS - 1) // _STATE_ROWS
        columns = (width + _STATE_COLUMNS - 1) // _STATE_COLUMNS * _STATE_COLUMNS
        state = x.new_empty((*x.shape[:2], rows, columns), dtype=torch.uint8) if self.state else None
        return empty_images_like(x, size), state

    def save(self, ctx: Any, inputs: Inputs, result: Any) -> None:
        x, fu, fd, b = inputs
        ctx.input_size = tuple(x.shape[2:])
        ctx.narrow_sums = b is not None and b.dtype == x.dtype
        if self.state and not any(f is not None and f.requires_grad for f in (fu, fd)):
            inputs = None, fu, fd, None
        ctx.save_for_backward(*(one if one is None else savable(one) for one in inputs), result[1])

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        *inputs, state = ctx.saved_tensors
        for_input, for_up, for_down, for_bias, _ = ctx.needs_input_grad
        _, dfu, dfd, _ = composed_gradients(self, tuple(inputs), (False, for_up, for_down, False), gradients)
        if not (for_input or for_bias):
            return None, dfu, dfd, None
        if state is None:  # as in an exported program, or where vmap hid that a gradient is wanted
            state = apply(
                self._replace(state=True), tuple(one if one is None else one.detach() for one in inputs)
            )[1]
        op = FilteredLreluBackward(*self[:5], self.flip_filter, ctx.input_size, for_bias, ctx.narrow_sums)
        dx, db = apply(op, (gradients[0], inputs[1], inputs[2], state))
        return dx, dfu, dfd, db

    def jvp(self, inputs: Inputs, tangents: Sequence[Any]) -> Any:
        return composed_tangent(self._replace(state=False), inputs, tangents)

    def compose(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        _check(self, inputs)
        x, fu, fd, b = inputs
        u = _upsampling(self).compose((plus_bias(widened(x), b, 1), fu))
        v = self.gain * leaky_relu(u, self.slope)
        clamp = math.inf if self.clamp is None else self.clamp
        y = _downsampling(self).compose((v if self.clamp is None else v.clamp(-clamp, clamp), fd))
        return y.to(x.dtype), _pack_state(u > 0, v.abs() > clamp) if self.state else None


class FilteredLreluBackward(NamedTuple):
    """An `Operator`. Its inputs are the output's gradient, the filters and the state."""

    up: int
    down: int
    padding: Sequence[int]
    gain: float
    slope: float
    flip_filter: bool
    size: Sequence[int]  # H and W of the forward's input
    has_bias: bool
    narrow_sums: bool  # whether the bias's gradient has the images' type, and not that of the sums

    @property
    def name(self) -> str:
        return "filtered_lrelu_backward"

    @property
    def operands(self) -> Sequence[Operand]:
        return _BACKWARD_OPERANDS

    def registered(self) -> Callable[..., Any]:
        return torch.ops.firtune.filtered_lrelu_backward.default

    def fields(self, inputs: Inputs) -> Mapping[str, Any]:
        return {**self._asdict(), "size": None, "narrow_sums": None}

    def empty_result(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        dy = inputs[0]
        db = empty_sums(dy, dy.shape[1], self.narrow_sums) if self.has_bias else None
        return empty_images_like(dy, self.size), db

    def save(self, ctx: Any, inputs: Inputs, result: Any) -> None:
        _save_linear(ctx, inputs)

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        _, fu, fd, state = inputs = ctx.saved_tensors
        _, dfu, dfd, _ = composed_gradients(
            self, inputs, (False, *ctx.needs_input_grad[1:3], False), gradients
        )
        dx, db = gradients
        if dx is None:
            dx = db.new_zeros((*state.shape[:2], *self.size), dtype=ctx.dtype)
        return apply(FilteredLreluTangent(*self[:6]), (dx, fu, fd, db, state)), dfu, dfd, None

    def jvp(self, inputs: Inputs, tangents: Sequence[Any]) -> Any:
        return composed_tangent(self, inputs, tangents)

    def compose(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        dy, fu, fd, state = inputs
        middle = (*dy.shape[:2], *_sizes(self, self.size, fu, fd)[0])
        w = _downsampling(self).adjoint(middle, dy.shape, fd).compose((widened(dy), fd))
        up = _upsampling(self).adjoint((*dy.shape[:2], *self.size), middle, fu)
        dx = up.compose((_scale_by_state(self, w, state), fu))
        db = dx.sum((0, 2, 3)).to(dy.dtype if self.narrow_sums else dx.dtype) if self.has_bias else None
        return dx.to(dy.dtype), db


class FilteredLreluTangent(NamedTuple):
    """An `Operator`: the forward, with the derivative that a state names in place of the activation."""

    up: int
    down: int
    padding: Sequence[int]
    gain: float
    slope: float
    flip_filter: bool

    @property
    def name(self) -> str:
        return "filtered_lrelu_tangent"

    @property
    def operands(self) -> Sequence[Operand]:
        return _TANGENT_OPERANDS

    def registered(self) -> Callable[..., Any]:
        return torch.ops.firtune.filtered_lrelu_tangent.default

    def fields(self, inputs: Inputs) -> Mapping[str, Any]:
        return self._asdict()

    def empty_result(self, inputs: Inputs) -> Tensor:
        x, fu, fd, _, _ = inputs
        return empty_images_like(x, _sizes(self, x.shape[2:], fu, fd)[1])

    def save(self, ctx: Any, inputs: Inputs, result: Tensor) -> None:
        ctx.input_size = tuple(inputs[0].shape[2:])
        _save_linear(ctx, inputs)

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        _, fu, fd, _, state = inputs = ctx.saved_tensors
        _, for_up, for_down, for_bias, _, _ = ctx.needs_input_grad
        dfu, dfd = composed_gradients(self, inputs, (False, for_up, for_down, False, False), gradients)[1:3]
        dx, db = apply(
            FilteredLreluBackward(*self, ctx.input_size, for_bias, False), (gradients[0], fu, fd, state)
        )
        return dx, dfu, dfd, db, None

    def jvp(self, inputs: Inputs, tangents: Sequence[Any]) -> Any:
        return composed_tangent(self, inputs, tangents)

    def compose(self, inputs: Inputs) -> Tensor:
        x, fu, fd, b, state = inputs
        u = _upsampling(self).compose((plus_bias(widened(x), b, 1), fu))
        return _downsampling(self).compose((_scale_by_state(self, u, state), fd)).to(x.dtype)


def _save_linear(ctx: Any, inputs: Inputs) -> None:
    """Only a filter's gradient needs the images."""
    ctx.dtype = inputs[0].dtype
    needed = any(f is not None and f.requires_grad for f in inputs[1:3])
    ctx.save_for_backward(inputs[0] if needed else None, *inputs[1:])


_FILTERS = [Operand(name, batched=False, dense=True) for name in ("up_filter", "down_filter")]
_BIAS = Operand("bias", batched=False, dense=True)
_STATE = Operand("state", dtypes=(torch.uint8,))
_OPERANDS = Operand("input"), *_FILTERS, _BIAS, Operand("output"), _STATE
_BACKWARD_OPERANDS = (
    Operand("input"),
    *_FILTERS,
    _STATE,
    Operand("output"),
    Operand("bias_gradient", batched=False),
)
_TANGENT_OPERANDS = Operand("input"), *_FILTERS, _BIAS, _STATE, Operand("output")

_TENSORS = "Tensor x, Tensor? fu, Tensor? fd"
_FIELDS = "int up, int down, SymInt[4] padding, float gain, float slope"
register(
    "filtered_lrelu",
    f"({_TENSORS}, Tensor? b, {_FIELDS}, float? clamp, bool flip_filter, bool state) -> (Tensor, Tensor)",
    FilteredLrelu,
)
register(
    "filtered_lrelu_backward",
    f"({_TENSORS}, Tensor state, {_FIELDS}, bool flip_filter, "
    "SymInt[2] size, bool has_bias, bool narrow_sums) -> (Tensor, Tensor)",
    FilteredLreluBackward,
)
register(
    "filtered_lrelu_tangent",
    f"({_TENSORS}, Tensor? b, Tensor state, {_FIELDS}, bool flip_filter) -> Tensor",
    FilteredLreluTangent,
)


def _sizes(op: Any, size: Sequence[int], fu: Tensor | None, fd: Tensor | None) -> tuple[Any, Any]:
    """H and W of the upsampled image, and of the output."""
    (up_x, up_y), (down_x, down_y), (left, right, top, bottom) = filter_size(fu), filter_size(fd), op.padding
    height, width = size[0] * op.up + top + bottom - up_y + 1, size[1] * op.up + left + right - up_x + 1
    return (height, width), ((height - down_y) // op.down + 1, (width - down_x) // op.down + 1)


def _check(op: FilteredLrelu, inputs: Inputs) -> None:
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return  # where a test of a size would become part of the graph
    x, fu, fd, b = inputs
    check_images(x)
    check_bias(b, x, 1)
    for name, factor in ("up", op.up), ("down", op.down):
        if not 1 <= factor <= MAX_FACTOR:
            raise ValueError(f"firtune: {name} is {factor}; expected an integer from 1 to {MAX_FACTOR}.")
    for name, f in ("fu", fu), ("fd", fd):
        if f is not None and not (f.ndim in (1, 2) and all(1 <= taps <= MAX_TAPS for taps in f.shape)):
            raise ValueError(
                f"firtune: {name} has the shape {list(f.shape)}; "
                f"expected [h, w] or [n], each from 1 to {MAX_TAPS}."
            )
    if op.gain <= 0:
        raise ValueError(f"firtune: gain is {op.gain}; expected a number above 0.")
    if op.slope < 0:
        raise ValueError(f"firtune: slope is {op.slope}; expected 0 or more.")
    (height, width), size = _sizes(op, x.shape[2:], fu, fd)
    if size[0] < 1 or size[1] < 1:
        raise ValueError(
            f"firtune: padding is {op.padding}; expected one that leaves an output: the upsampled image is "
            f"{height} high and {width} wide, and fd needs {filter_size(fd)[1]} by {filter_size(fd)[0]}."
        )


# The same from PyTorch's operators


def _upsampling(op: Any) -> Upfirdn2d:
    return Upfirdn2d((op.up, op.up), (1, 1), op.padding, op.flip_filter, op.up**2)


def _downsampling(op: Any) -> Upfirdn2d:
    return Upfirdn2d((1, 1), (op.down, op.down), (0, 0, 0, 0), op.flip_filter, 1)


def _pack_state(positive: Tensor, clamped: Tensor) -> Tensor:
    height, width = positive.shape[2:]
    codes = pad(positive.int() + 2 * clamped.int(), [0, -width % _STATE_COLUMNS, 0, -height % _STATE_ROWS])
    rows = [codes[:, :, row::_STATE_ROWS] * 4**row for row in range(_STATE_ROWS)]
    packed: Tensor = sum(rows[1:], rows[0])
    return packed.to(torch.uint8)


def _scale_by_state(op: Any, u: Tensor, state: Tensor) -> Tensor:
    codes = torch.stack([state.int() // 4**row % 4 for row in range(_STATE_ROWS)], 3).flatten(2, 3)
    codes = codes[:, :, : u.shape[2], : u.shape[3]]
    scaled: Tensor = op.gain * torch.where(codes == 1, u, op.slope * u)
    return scaled.masked_fill(codes > 1, 0)
