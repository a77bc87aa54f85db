"""Tensors that the library cannot read: on other devices, or with their own code for PyTorch's operators."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from firtune.torch._composite import compose
from firtune.torch._context import is_subclass
from firtune.torch._operators import Operator


def is_foreign(*tensors: Tensor | None) -> bool:
    return any(
        x.device.type not in ("cpu", "cuda", "meta")
        or (is_subclass(x) and torch._C._dispatch_keys(x).has(torch._C.DispatchKey.Python))
        for x in tensors
        if x is not None
    )


def run_foreign(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    return _on_each_rank(op, x, f) if hasattr(x, "device_mesh") else compose(op, x, f)


def _on_each_rank(op: Operator, x: Any, f: Any) -> Tensor:
    """For a DTensor, whose convolution serves only special cases. A split batch stays split."""
    from torch.distributed.tensor import DTensor, Partial, Replicate

    mesh = x.device_mesh
    places = [place if place.is_shard(0) else Replicate() for place in x.placements]
    if f is not None:
        f = (
            f.redistribute(mesh, [Replicate()] * mesh.ndim)
            if isinstance(f, DTensor)
            else DTensor.from_local(f, mesh)
        )
        f = f.to_local(grad_placements=[Partial() if place.is_shard() else place for place in places])
    y = op.dispatch(x.redistribute(mesh, places).to_local(), f).contiguous()
    return DTensor.from_local(
        y, mesh, places, shape=torch.Size([x.shape[0], *y.shape[1:]]), stride=y.stride()
    )
