"""The operators as hashable values: what each takes, what it gives, and its transpose.

The library has the same shape rules, and checks these against its own. They are repeated here because
torch.compile needs them for symbolic sizes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Union

import torch
from torch import Tensor

from firtune import _capi

DTYPES = {getattr(torch, name): code for code, name in enumerate(_capi.DTYPES)}


class Upfirdn2d(NamedTuple):
    """The arguments of torch.ops.firtune.upfirdn2d, after the tensors."""

    up: Sequence[int]  # x, y
    down: Sequence[int]  # x, y
    padding: Sequence[int]  # left, right, top, bottom
    flip_filter: bool
    gain: float

    @property
    def name(self) -> str:
        return "upfirdn2d"

    def dispatch(self, x: Tensor, f: Tensor | None) -> Tensor:
        y: Tensor = torch.ops.firtune.upfirdn2d.default(x, f, *self)
        return y

    def output_size(self, x: Tensor, f: Tensor | None) -> Sequence[int]:
        (up_x, up_y), (down_x, down_y), (left, right, top, bottom) = self.up, self.down, self.padding
        if min(up_x, up_y, down_x, down_y) < 1:
            raise ValueError(f"firtune: up is {self.up} and down is {self.down}; expected 1 or more.")
        taps_x, taps_y = filter_size(f)
        height, width = x.shape[2] * up_y + top + bottom, x.shape[3] * up_x + left + right
        if height < taps_y or width < taps_x:
            raise ValueError(
                f"firtune: padding is {self.padding}; expected one that leaves an output: the padded image "
                f"is {height} high and {width} wide, and the filter needs {taps_y} by {taps_x}."
            )
        return (height - taps_y) // down_y + 1, (width - taps_x) // down_x + 1

    def gives_channels_last(self, shape: Sequence[int], strides: Sequence[int]) -> bool:
        return shape[1] > 1 and strides[1] == 1 and strides[3] >= shape[1]

    def adjoint(self, input_shape: Sequence[int], output_shape: Sequence[int], f: Tensor | None) -> Upfirdn2d:
        (up_x, up_y), (down_x, down_y), (left, _, top, _) = self.up, self.down, self.padding
        taps_x, taps_y = filter_size(f)
        padding = (
            taps_x - left - 1,
            (input_shape[3] - 1) * up_x - output_shape[3] * down_x + left + 1,
            taps_y - top - 1,
            (input_shape[2] - 1) * up_y - output_shape[2] * down_y + top + 1,
        )
        return Upfirdn2d(self.down, self.up, padding, not self.flip_filter, self.gain)

    def struct(self, x: Tensor, f: Tensor | None) -> _capi.Upfirdn2d:
        op = _capi.Upfirdn2d(**self._asdict(), gain_is_set=1)
        if (*op.up, *op.down, *op.padding) != (*self.up, *self.down, *self.padding):
            raise ValueError(f"firtune: got {self}; expected integers that fit in 64 bits.")
        if f is not None:
            op.filter_rank, op.filter_shape, op.filter_dtype = f.ndim, tuple(f.shape), DTYPES[f.dtype]
        return op


class Interpolate(NamedTuple):
    """The arguments of torch.ops.firtune.interpolate and .interpolate_backward, after the tensor."""

    size: Sequence[int]  # H and W of this call's result, also for a backward
    scale_factor: Sequence[float] | None  # the forward's, where it decides the sample positions
    mode: str
    align_corners: bool
    antialias: bool
    backward: bool

    @property
    def name(self) -> str:
        return "interpolate_backward" if self.backward else "interpolate"

    def dispatch(self, x: Tensor, f: Tensor | None) -> Tensor:
        # Not by `name`: Dynamo 2.4 reads no property of a tuple.
        overloads = torch.ops.firtune.interpolate_backward if self.backward else torch.ops.firtune.interpolate
        y: Tensor = overloads.default(x, *self)
        return y

    def output_size(self, x: Tensor, f: Tensor | None) -> Sequence[int]:
        return self.size

    def gives_channels_last(self, shape: Sequence[int], strides: Sequence[int]) -> bool:
        """As PyTorch reads strides: they grow in the order C, W, H, N. A doubtful case is contiguous."""
        least = 0
        for axis in 1, 3, 2, 0:
            size, stride = shape[axis], strides[axis]
            if size == 0 or stride < max(least, 1) or (axis == 0 and least == strides[1]):
                return False
            least = size * stride
        return True

    def adjoint(
        self, input_shape: Sequence[int], output_shape: Sequence[int], f: Tensor | None
    ) -> Interpolate:
        size = input_shape[2], input_shape[3]
        return type(self)(
            size, self.scale_factor, self.mode, self.align_corners, self.antialias, not self.backward
        )

    def struct(self, x: Tensor, f: Tensor | None) -> _capi.Interpolate:
        if self.mode not in _capi.MODES:
            raise ValueError(f"firtune: mode is {self.mode!r}; expected one of {', '.join(_capi.MODES)}.")
        op = _capi.Interpolate(
            mode=_capi.MODES.index(self.mode),
            backward=self.backward,
            align_corners=self.align_corners,
            antialias=self.antialias,
        )
        if self.backward:
            op.input_size = self.size
        if self.scale_factor is not None:
            op.scale_factor = self.scale_factor
        else:
            op.size = tuple(x.shape[2:]) if self.backward else self.size
        return op


class ContiguousGradient(Interpolate):
    """A resize whose input gets a contiguous gradient in either memory format, as from PyTorch's bicubic."""

    def adjoint(
        self, input_shape: Sequence[int], output_shape: Sequence[int], f: Tensor | None
    ) -> Interpolate:
        return Interpolate(*self).adjoint(input_shape, output_shape, f)


class Fusible(Interpolate):
    """A resize that patch() took from PyTorch, and that the compiler may take back."""

    def dispatch(self, x: Tensor, f: Tensor | None) -> Tensor:
        y: Tensor = getattr(torch.ops.firtune, self.name).fusible(x, *self)
        return y


Operator = Union[Upfirdn2d, Interpolate]


def filter_size(f: Tensor | None) -> tuple[int, int]:
    """The taps along x and along y."""
    if f is None:
        return 1, 1
    if not isinstance(f, Tensor):
        raise TypeError(f"firtune: the filter is a {type(f).__name__}; expected a tensor, or None.")
    shape = f.shape
    if len(shape) not in (1, 2):
        raise ValueError(f"firtune: the filter has the shape {list(shape)}; expected [h, w], or [n].")
    return shape[-1], shape[0]


def empty_output(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    """Checks the operands, and makes the result's tensor in the input's memory format."""
    if x.ndim != 4:
        raise ValueError(f"firtune: the input has the shape {list(x.shape)}; expected [N, C, H, W].")
    for name, tensor in ("input", x), ("filter", f):
        if tensor is not None and tensor.dtype not in DTYPES:
            raise TypeError(f"firtune: the {name} is {tensor.dtype}; expected {', '.join(_capi.DTYPES)}.")
    if f is not None and f.device != x.device and not x.is_meta:
        raise ValueError(f"firtune: the filter is on {f.device}; expected it on the input's {x.device}.")
    channels_last = op.gives_channels_last(x.shape, x.stride())
    return torch.empty(
        (*x.shape[:2], *op.output_size(x, f)),
        dtype=x.dtype,
        device=x.device,
        memory_format=torch.channels_last if channels_last else torch.contiguous_format,
    )
