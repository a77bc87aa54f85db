"""interpolate and its transpose, composed of PyTorch's operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from firtune.torch._pytorch import kernel_call

if TYPE_CHECKING:
    from firtune.torch._interpolate import Interpolate


def compose(op: Interpolate, x: Tensor) -> Tensor:
    wide = x if x.dtype == torch.float64 else x.float()
    if _matches_onnx_resize(op):
        kernel, arguments = kernel_call(op)
        return kernel(wide, *arguments).to(x.dtype)
    return _by_gathers(op, wide).to(x.dtype)


def _matches_onnx_resize(op: Interpolate) -> bool:
    """Whether both exporters turn PyTorch's operator into a Resize that reads the same inputs."""
    if op.transposed or op.antialias or op.mode == "nearest-exact":
        return False
    whole_factors = op.scale_factor is not None and all(factor % 1 == 0 for factor in op.scale_factor)
    return op.mode != "nearest" or whole_factors


def _by_gathers(op: Interpolate, x: Tensor) -> Tensor:
    """One axis at a time, by the rule of docs/operators.md."""
    given, wanted = [[_scalar(length, x) for length in sizes] for sizes in (x.shape[2:], op.size)]
    unchanged = [given[axis] == wanted[axis] for axis in (0, 1)]
    nearest = op.mode.startswith("nearest")
    for axis in 0, 1:
        n, m = (wanted[axis], given[axis]) if op.transposed else (given[axis], wanted[axis])
        real = torch.float32 if nearest else x.dtype
        if op.align_corners:
            scale = (n - 1).to(real) / (m - 1).clamp(min=1).to(real) * (m > 1).to(real)
        elif op.scale_factor is None:
            scale = n.to(real) / m.to(real)
        else:
            scale = torch.full_like(n, 1 / op.scale_factor[axis], dtype=real)
        if not op.antialias:
            copies = unchanged[axis] if nearest else unchanged[0] & unchanged[1]
            scale = torch.where(copies, torch.ones_like(scale), scale)
        outputs = torch.arange(x.shape[2 + axis] if op.transposed else op.size[axis], device=x.device)
        x = x.transpose(2 + axis, 3)
        if nearest:
            positions = scale * (outputs.to(real) + (0.5 if op.mode == "nearest-exact" else 0))
            x = _along_rows(op, x, op.size[axis], torch.min(positions.long(), n - 1), None)
        else:
            inputs, weights = _band(op, outputs[:, None].double(), scale, n, op.size[axis], x.shape[3])
            x = _along_rows(op, x, op.size[axis], inputs, weights.to(real))
        x = x.transpose(2 + axis, 3)
    return x.contiguous()


def _scalar(length: Any, like: Tensor) -> Tensor:
    if isinstance(length, Tensor):  # under the TorchScript exporter
        return length.to(like.device)
    return torch.full((), length, dtype=torch.int64, device=like.device)


def _band(
    op: Interpolate, outputs: Tensor, scale: Tensor, n: Tensor, wanted: Any, given: Any
) -> tuple[Tensor, Tensor]:
    """For each output of the forward, a row of the inputs that it reads and a row of their weights."""
    radius = 2 if op.mode == "bicubic" else 1
    real, scale = scale.dtype, scale.double()
    if not op.antialias:
        position = (scale * outputs if op.align_corners else scale * (outputs + 0.5) - 0.5).to(real).double()
        inputs = position.floor() + torch.arange(1 - radius, 1 + radius, device=n.device).double()
        weights = _weight(op, inputs - position)
    else:
        # The scale is at most n / (m - 1), which is at most 2n / m.
        length, count = (wanted, given) if op.transposed else (given, wanted)
        stretch, centre = scale.clamp(min=1), scale * (outputs + 0.5)
        steps = torch.arange(4 * radius * length // count + 2 * radius + 2, device=n.device).double()
        inputs = (centre - radius * stretch + 0.5).floor().clamp(min=0) + steps
        weights = _weight(op, (inputs + 0.5 - centre) / stretch) * (inputs < n.double()).double()
        weights = weights / weights.sum(1, keepdim=True)
    return torch.min(inputs.clamp(min=0).long(), n - 1), weights


def _weight(op: Interpolate, offset: Tensor) -> Tensor:
    t = offset.abs()
    if op.mode == "bilinear":
        return (1 - t).clamp(min=0)
    a = -0.5 if op.antialias else -0.75
    far = t.clamp(max=2)
    return torch.where(t < 1, ((a + 2) * t - (a + 3)) * t * t + 1, a * (far - 1) * (far - 2) * (far - 2))


def _along_rows(op: Interpolate, x: Tensor, length: Any, inputs: Tensor, weights: Tensor | None) -> Tensor:
    """Gathers for a forward, and scatters for a backward. No NaN passes a weight of zero."""
    if op.transposed:
        terms = x if weights is None else _weighted(x.unsqueeze(4), weights).flatten(3)
        zeros = x.new_zeros(x.shape[0], x.shape[1], x.shape[2], length)
        return zeros.scatter_add(3, inputs.flatten().expand_as(terms), terms)
    return x[:, :, :, inputs] if weights is None else _weighted(x[:, :, :, inputs], weights).sum(4)


def _weighted(x: Tensor, weights: Tensor) -> Tensor:
    return torch.where(weights == 0, weights, x * weights)
