"""interpolate and its transpose, composed of PyTorch's operators."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from firtune.torch._pytorch import kernel_call

if TYPE_CHECKING:
    from firtune.torch._interpolate_operator import Interpolate


RADII = {"bicubic": 2, "lanczos": 3}  # that of the linear modes is 1


def compose(op: Interpolate, x: Tensor) -> Tensor:
    wide = x if x.dtype == torch.float64 else x.float()
    if _matches_onnx_resize(op):
        kernel, arguments = kernel_call(op)
        return kernel(wide, *arguments).to(x.dtype)
    return _by_gathers(op, wide).to(x.dtype)


def _matches_onnx_resize(op: Interpolate) -> bool:
    """Whether both exporters turn PyTorch's operator into a Resize that reads the same inputs."""
    if op.transposed or op.antialias or op.mode in ("nearest-exact", "area"):
        return False
    whole_factors = op.scale_factor is not None and all(factor % 1 == 0 for factor in op.scale_factor)
    return op.mode != "nearest" or whole_factors


def _by_gathers(op: Interpolate, x: Tensor) -> Tensor:
    """One axis at a time, by the rule of docs/reference/operators.md."""
    given, wanted = [[scalar(length, x) for length in sizes] for sizes in (x.shape[2:], op.size)]
    unchanged = [n == m for n, m in zip(given, wanted)]
    last = x.ndim - 1
    nearest = op.mode.startswith("nearest")
    for axis in range(len(op.size)):
        n, m = (wanted[axis], given[axis]) if op.transposed else (given[axis], wanted[axis])
        real = torch.float32 if nearest else x.dtype
        if op.align_corners:
            scale = (n - 1).to(real) / (m - 1).clamp(min=1).to(real) * (m > 1).to(real)
        elif op.scale_factor is None:
            scale = n.to(real) / m.to(real)
        else:
            scale = torch.full_like(n, 1 / op.scale_factor[axis], dtype=real)
        if not op.antialias and (x.ndim == 4 or not nearest):
            copies = unchanged[axis] if nearest else functools.reduce(operator.and_, unchanged)
            scale = torch.where(copies, torch.ones_like(scale), scale)
        outputs = torch.arange(x.shape[2 + axis] if op.transposed else op.size[axis], device=x.device)
        x = x.transpose(2 + axis, last)
        if nearest:
            positions = scale * (outputs.to(real) + (0.5 if op.mode == "nearest-exact" else 0))
            x = _along_rows(op, x, op.size[axis], torch.min(positions.long(), n - 1), None)
        else:
            lengths = (op.size[axis], x.shape[last]) if op.transposed else (x.shape[last], op.size[axis])
            if op.mode == "area":
                inputs, weights = _area_band(outputs[:, None], n, m, *lengths)
            else:
                inputs, weights = _band(op, outputs[:, None].double(), scale, n, *lengths)
            x = _along_rows(op, x, op.size[axis], inputs, weights.to(real))
        x = x.transpose(2 + axis, last)
    return x.contiguous()


def scalar(length: Any, like: Tensor) -> Tensor:
    if isinstance(length, Tensor):  # under the TorchScript exporter
        return length.to(like.device)
    return torch.full((), length, dtype=torch.int64, device=like.device)


def _area_band(outputs: Tensor, n: Tensor, m: Tensor, length: Any, count: Any) -> tuple[Tensor, Tensor]:
    inputs = torch.div(outputs * n, m, rounding_mode="floor") + torch.arange(
        length // count + 2, device=n.device
    )
    weights = (inputs * m < (outputs + 1) * n).double()
    return torch.min(inputs, n - 1), weights / weights.sum(1, keepdim=True)


def _band(
    op: Interpolate, outputs: Tensor, scale: Tensor, n: Tensor, length: Any, count: Any
) -> tuple[Tensor, Tensor]:
    """For each output of the forward, a row of the inputs that it reads and a row of their weights."""
    radius = RADII.get(op.mode, 1)
    real, scale = scale.dtype, scale.double()
    if not op.antialias:
        position = (scale * outputs if op.align_corners else scale * (outputs + 0.5) - 0.5).to(real).double()
        inputs = position.floor() + torch.arange(1 - radius, 1 + radius, device=n.device).double()
        weights = _weight(op, inputs - position)
    else:
        # The scale is at most n / (m - 1), which is at most 2n / m.
        stretch, centre = scale.clamp(min=1), scale * (outputs + 0.5)
        steps = torch.arange(4 * radius * length // count + 2 * radius + 2, device=n.device).double()
        inputs = (centre - radius * stretch + 0.5).floor().clamp(min=0) + steps
        weights = _weight(op, (inputs + 0.5 - centre) / stretch) * (inputs < n.double()).double()
        weights = weights / weights.sum(1, keepdim=True)
    return torch.min(inputs.clamp(min=0).long(), n - 1), weights


def lanczos(t: Tensor) -> Tensor:
    """At a distance above 0."""
    angle = t * torch.full_like(t, math.pi)  # a plain number would be exported as float32
    return torch.where(t < 3, angle.sin() / angle * ((angle / 3).sin() / (angle / 3)), torch.zeros_like(t))


def _weight(op: Interpolate, offset: Tensor) -> Tensor:
    t = offset.abs()
    if op.mode == "lanczos":
        return torch.where(t == t.floor(), (t == 0).double(), lanczos(t))  # no sine is exactly 0
    if op.mode != "bicubic":
        return (1 - t).clamp(min=0)
    a = -0.5 if op.antialias else -0.75
    far = t.clamp(max=2)
    return torch.where(t < 1, ((a + 2) * t - (a + 3)) * t * t + 1, a * (far - 1) * (far - 2) * (far - 2))


def _along_rows(op: Interpolate, x: Tensor, length: Any, inputs: Tensor, weights: Tensor | None) -> Tensor:
    """Gathers for a forward, and scatters for a backward. No NaN passes a weight of zero."""
    last = x.ndim - 1
    if op.transposed:
        terms = x if weights is None else _weighted(x.unsqueeze(last + 1), weights).flatten(last)
        return x.new_zeros(*x.shape[:last], length).scatter_add(
            last, inputs.flatten().expand_as(terms), terms
        )
    return x[..., inputs] if weights is None else _weighted(x[..., inputs], weights).sum(last + 1)


def _weighted(x: Tensor, weights: Tensor) -> Tensor:
    return torch.where(weights == 0, weights, x * weights)
