"""Which eager resizes PyTorch does faster. experiments/pytorch/patched_calls.py measures these rules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from firtune.torch._interpolate_operator import Interpolate


class _Call(NamedTuple):
    kind: str  # nearest, area, antialias, or another mode without antialias
    axes: int
    planes: int
    channels: int
    inputs: int
    outputs: int
    element_bytes: int
    unchanged: bool
    channels_last: bool  # the output
    reordered: bool  # whether the input's elements are adjacent along another axis than the output's

    @property
    def elements(self) -> int:
        """Those that PyTorch's time goes by."""
        return max(self.inputs, self.outputs) if self.kind in ("antialias", "area") else self.outputs


def pytorch_is_faster(
    op: Interpolate, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype, on_gpu: bool
) -> tuple[bool, bool]:
    """For the forward alone, and with its backward."""
    planes, channels_last = shape[0] * shape[1], shape[1] > 1 and op.keeps_channels_last(shape, strides)
    call = _Call(
        kind="antialias" if op.antialias else op.mode.removesuffix("-exact"),
        axes=len(op.size),
        planes=planes,
        channels=shape[1],
        inputs=math.prod(shape),
        outputs=planes * math.prod(op.size),
        element_bytes=torch.finfo(dtype).bits // 8,
        unchanged=tuple(shape[2:]) == op.size,
        channels_last=channels_last,
        reordered=strides[1 if channels_last else -1] != 1,
    )
    return _on_a_gpu(call) if on_gpu else _on_the_cpu(call)


class _Cost(NamedTuple):
    """Of one of PyTorch's kernels on an H100, in microseconds."""

    per_million: float  # elements
    per_plane: float  # where each thread walks through all the planes


_FORWARD = {
    "nearest": _Cost(3, 0),
    "bilinear": _Cost(5, 0.19),
    "bicubic": _Cost(12, 0.4),
    "antialias": _Cost(20, 0),
    "linear": _Cost(3, 0.37),
    "trilinear": _Cost(7, 0.19),
    "area": _Cost(3.6, 0),
}
_BACKWARD = {
    "nearest": _Cost(2, 0),
    "bilinear": _Cost(15, 0),
    "bicubic": _Cost(60, 3),
    "antialias": _Cost(25, 0),
    "linear": _Cost(5, 0.37),
    "trilinear": _Cost(16, 0),
    "area": _Cost(13, 0),
}
# How many times as slow a backward is in those types.
_ATOMICS_IN_16_BITS = {"bilinear": 1.5, "bicubic": 7, "antialias": 20, "linear": 4, "area": 10}

# A kernel that is shorter than this is not worth the host's time for a call from Python.
_HOST_US, _HOST_US_WITH_AUTOGRAD = 20, 250


def _on_a_gpu(call: _Call) -> tuple[bool, bool]:
    if call.unchanged and call.kind not in ("bicubic", "antialias"):
        return True, True  # a copy
    millions = call.elements / 1e6
    forward, backward = [
        cost.per_million * millions + cost.per_plane * call.planes
        for cost in (_FORWARD[call.kind], _BACKWARD[call.kind])
    ]
    least_channels = {"nearest": 4, "bilinear": 16}.get(call.kind, math.inf)
    if call.axes == 2 and call.channels_last and call.channels >= least_channels:  # another kernel
        forward = 2 * _FORWARD[call.kind].per_million * millions
    if call.element_bytes == 2:
        backward *= _ATOMICS_IN_16_BITS.get(call.kind, 1)
    copies_back = call.unchanged and call.kind == "bicubic"
    return forward < _HOST_US, copies_back or forward + backward < _HOST_US_WITH_AUTOGRAD


# The elements from which a call is worth firtune's fixed cost: for the forward alone, and with its backward.
_LEAST_ON_THE_CPU = {
    "nearest": (8_000, 50_000),
    "bilinear": (4_000, 10_000),
    "bicubic": (0, 2_000),
    "antialias": (0, 5_000),
    "linear": (20_000, 50_000),
    "trilinear": (4_000, 10_000),
    "area": (20_000, 30_000),
}
# A single plane is mostly a mask, whose size is new at every call. So its forward has to pay for a plan too.
_LEAST_IN_ONE_PLANE = {
    "nearest": 250_000,
    "linear": math.inf,
    "bilinear": 70_000,
    "trilinear": 70_000,
    "area": 100_000,
    "bicubic": 15_000,
    "antialias": 15_000,
}
_HUGE_PAGES_FROM = 32 << 20  # bytes of output; the library asks for them, and PyTorch does not


def _on_the_cpu(call: _Call) -> tuple[bool, bool]:
    elements = call.elements
    forward, training = [elements < least for least in _LEAST_ON_THE_CPU[call.kind]]
    forward = forward or (call.planes == 1 and elements < _LEAST_IN_ONE_PLANE[call.kind])
    shrinks = call.outputs < call.inputs
    if call.kind == "bicubic":
        return forward or (call.reordered and shrinks), training
    if call.kind == "antialias":
        return forward or call.unchanged or call.reordered, training or (call.unchanged and elements < 30_000)

    # PyTorch has a vectorised kernel for many channels, which it also takes for small planes.
    vectorised = call.channels_last and call.channels >= (4 if call.kind == "nearest" else 32)
    fresh_memory = call.outputs * call.element_bytes >= _HUGE_PAGES_FROM
    if call.unchanged or ((vectorised or call.outputs < 128 * call.planes) and not fresh_memory):
        return True, True
    if call.channels_last and call.channels >= 4 and call.outputs < 100_000:
        return True, True
    if call.kind == "area":
        return forward or call.reordered, training
    # It reads only the inputs that have a weight, where firtune may read whole rows.
    if call.kind == "nearest":
        return forward or shrinks or call.reordered, training or shrinks
    sparse = call.outputs * (2 if call.reordered else 8) <= call.inputs
    return forward or shrinks or call.reordered, training or sparse
