"""interpolate and its transpose, with the arguments of torch.nn.functional.interpolate."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from firtune.torch import _context, _interpolate_composite, _pytorch
from firtune.torch._arguments import check_tensor
from firtune.torch._context import is_compiling, is_intercepted, is_plain
from firtune.torch._dispatch import apply, apply_eagerly, register
from firtune.torch._operator import FLOAT_TYPES, Inputs, Operand, check_images, empty_images

MODES = ("nearest", "nearest-exact", "bilinear", "bicubic")
SEQUENCES = (tuple, list)
_MAX_AXIS_LENGTH = 1 << 22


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
    if is_compiling():
        if _context.is_subclass(input):
            return _pytorch.function(input, *arguments)  # type: ignore[no-any-return]
        from firtune.torch import _dynamo  # Dynamo does the import as it traces this line

        return _dynamo.interpolate(input, *arguments)
    if is_plain(input) and not is_intercepted():
        op = cached_parse_arguments(input.shape, arguments) if input.dtype in FLOAT_TYPES else None
        if op:
            return apply_eagerly(op, (_pytorch.autocast(op, input),))  # type: ignore[no-any-return]
    elif _is_covered(input, size):
        shape = input.shape
        op = parse_arguments(shape, *arguments)
        if op and within_limits(op, shape):
            return apply(op, (_pytorch.autocast(op, input),))  # type: ignore[no-any-return]
    return _pytorch.fall_back(input, arguments)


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
    """The gradient of `interpolate` for an input of `input_shape`, which is `[N, C, H, W]`.

    The other arguments are the forward's. Without `size` or `scale_factor`, the size is `grad_output`'s.
    """
    check_tensor("grad_output", grad_output)
    if size is None and scale_factor is None:
        size = grad_output.shape[2:]
    elif not _context.is_tracing_for_onnx():
        size = [_number(one) for one in size] if isinstance(size, (list, tuple)) else _number(size)
    op = parse_arguments(
        input_shape, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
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
    return apply(op.adjoint(input_shape), (grad_output,))  # type: ignore[no-any-return]


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) and value.numel() == 1 else value


# Arguments. Nothing that PyTorch refuses is accepted.


def parse_arguments(
    shape: Sequence[int],
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Interpolate | None:
    """The forward operator. None where the arguments are wrong, or firtune does not cover them."""
    if len(shape) != 4 or mode not in MODES or (size is None) == (scale_factor is None):
        return None
    if align_corners is not None and not isinstance(align_corners, bool):
        return None
    if mode.startswith("nearest") and (align_corners is not None or antialias):
        return None
    if size is not None:
        size = _pair(size, _as_length)
        if size is None or recompute_scale_factor:
            return None
    else:
        factors = _pair(scale_factor, _as_factor)
        if factors is None:
            return None
        # PyTorch recomputes in the factor's own type, such as NumPy's float32, and else in float64.
        scale_factor = None if recompute_scale_factor else (float(factors[0]), float(factors[1]))
        factors = scale_factor or factors
        size = _scaled(shape[2], factors[0]), _scaled(shape[3], factors[1])
    if size[0] < 1 or size[1] < 1 or shape[1] < 1 or shape[2] < 1 or shape[3] < 1:
        return None
    return Interpolate(size, scale_factor, mode, bool(align_corners), bool(antialias), False)


def cached_parse_arguments(shape: Sequence[int], arguments: Sequence[Any]) -> Interpolate | None:
    """For an eager call. None also where a size is past the limits."""
    size, scale_factor, mode, align_corners, recompute, antialias = arguments
    lengths = scale_factor if size is None else size if scale_factor is None else ()
    try:
        height, width = lengths if isinstance(lengths, SEQUENCES) else (lengths, lengths)
        return parse_or_raise(shape, size is None, height, width, mode, align_corners, recompute, antialias)
    except (TypeError, ValueError):
        return None


# Typed, since PyTorch takes a size of 1 but not True or 1.0.
@functools.lru_cache(maxsize=1024, typed=True)
def parse_or_raise(
    shape: Sequence[int], by_factor: bool, height: Any, width: Any, *others: Any
) -> Interpolate:
    """Raises ValueError for arguments that it refuses, so that the cache keeps no tensor among them alive."""
    size, scale_factor = (None, (height, width)) if by_factor else ((height, width), None)
    op = parse_arguments(shape, size, scale_factor, *others)
    if op is None or not within_limits(op, shape):
        raise ValueError
    return op


def within_limits(op: Interpolate, shape: Sequence[int]) -> bool:
    """A symbolic size passes untested, since a test would add a guard to the graph."""
    return all(type(length) is not int or length <= _MAX_AXIS_LENGTH for length in (*shape[2:], *op.size))


def has_data_dependent_size(x: Tensor, size: Any) -> bool:
    """Whether a traced call has a size that only the values of a tensor can tell."""
    lengths = [*x.shape, *x.stride(), *(size if isinstance(size, SEQUENCES) else [size])]
    return any(isinstance(length, torch.SymInt) and not length.node.has_hint() for length in lengths)


def size_hint(length: Any) -> Any:
    """A symbolic size's present value, which sets no guard."""
    return length.node.hint if isinstance(length, torch.SymInt) else length


def _scaled(length: Any, factor: Any) -> Any:
    """floor(length * factor). In integers where that is exact, since the compiler can reason about those."""
    if isinstance(factor, (int, float)) and factor * 256 == math.floor(factor * 256):
        return length * math.floor(factor * 256) // 256
    if isinstance(length, Tensor):  # as a traced tensor's sizes are
        return (length.double() * factor).floor().long()
    return math.floor(length * factor)


def _pair(given: Any, read: Any) -> tuple[Any, Any] | None:
    if not isinstance(given, SEQUENCES):
        given = given, given
    if len(given) != 2:
        return None
    first, second = read(given[0]), read(given[1])
    return None if first is None or second is None else (first, second)


def _is_numpy_scalar(value: Any, kind: type) -> bool:
    return type(value).__module__ == "numpy" and isinstance(value, kind)


def _as_length(value: Any) -> Any:
    if isinstance(value, (int, torch.SymInt)):
        return None if isinstance(value, bool) else value
    if isinstance(value, Tensor):
        return value if _context.is_tracing_for_onnx() else None
    return int(value) if _is_numpy_scalar(value, numbers.Integral) else None


def _as_factor(value: Any) -> Any:
    if isinstance(value, (torch.SymInt, torch.SymFloat)):
        # The operator takes no symbolic factor, and float() fixes one.
        value = float(value) if value.node.has_hint() else None
    is_number = isinstance(value, (float, int)) or _is_numpy_scalar(value, numbers.Real)
    return value if is_number and 0 < value <= _MAX_AXIS_LENGTH else None


# The operator


class Interpolate(NamedTuple):
    """An `Operator` with one input. It is linear, and its transpose is itself with `transposed` toggled."""

    size: Sequence[int]  # H and W of this call's result, also for a backward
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
        if self.mode not in MODES:
            raise ValueError(f"firtune: mode is {self.mode!r}; expected one of {', '.join(MODES)}.")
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
        check_images(x)
        return empty_images(x, self.size, is_channels_last(x.shape, x.stride()))

    def adjoint(self, input_shape: Sequence[int]) -> Interpolate:
        size = input_shape[2], input_shape[3]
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
    """Gives its input a contiguous gradient in either memory format, as PyTorch's bicubic does."""

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        (dy,) = gradients
        if dy.numel() < ctx.input_shape.numel():  # reorder the smaller of the two
            dy = dy.to(memory_format=torch.contiguous_format)
        dx = apply(Interpolate(*self).adjoint(ctx.input_shape), (dy,))
        return (dx.to(memory_format=torch.contiguous_format),)


class Fusible(Interpolate):
    """A call that patch() took from PyTorch, and that Inductor may replace with its own code."""

    def registered(self) -> Callable[..., Any]:
        return getattr(torch.ops.firtune, self.name).fusible  # type: ignore[no-any-return]


_OPERANDS = Operand("input"), Operand("output")
_SCHEMA = (
    "(Tensor x, SymInt[2] size, float[]? scale_factor, str mode, bool align_corners, bool antialias,"
    " bool backward) -> Tensor"
)
for _name in "interpolate", "interpolate_backward":
    register(_name, _SCHEMA, Interpolate)
    register(f"{_name}.fusible", _SCHEMA, Fusible)


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """As PyTorch reads strides: they grow in the order C, W, H, N. A doubtful case is contiguous."""
    least = 0
    for axis in 1, 3, 2, 0:
        size, stride = shape[axis], strides[axis]
        if size == 0 or stride < max(least, 1) or (axis == 0 and least == strides[1]):
            return False
        least = size * stride
    return True
