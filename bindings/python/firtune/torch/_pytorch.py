"""PyTorch's own interpolate: its function, its kernels, and where they depart from firtune's rule."""

from __future__ import annotations

import ctypes
import functools
import gc
import inspect
import itertools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch._C import _is_any_autocast_enabled

from firtune.torch import _explain

if TYPE_CHECKING:
    from firtune.torch._interpolate_operator import Interpolate


def _find_function() -> Any:
    """PyTorch's own F.interpolate, even where another library has replaced it with a wrapper."""
    found = inspect.unwrap(torch.nn.functional.interpolate)
    names = vars(torch.nn.functional)
    if getattr(found, "__globals__", None) is names:
        return found
    functions = [one for one in gc.get_referrers(names) if isinstance(one, FunctionType)]
    # Those before the last are overloads for TorchScript.
    return max(functions, key=lambda one: (one.__name__ == "interpolate", one.__code__.co_firstlineno))


# The object that programs hold, whose code patch() replaces; and a copy that keeps PyTorch's code.
function = _find_function()
interpolate: Callable[..., Tensor] = FunctionType(
    function.__code__, function.__globals__, argdefs=function.__defaults__
)
interpolate.__annotations__ = function.__annotations__
interpolate.__doc__ = function.__doc__


def fall_back(x: Tensor, arguments: tuple[Any, ...]) -> Tensor:
    """Runs PyTorch's function. `arguments` are those after the tensor."""
    if _explain.listeners and not torch._C._is_torch_function_mode_enabled():
        _explain.note_pytorch(x, _explain.NOT_COVERED)
    return interpolate(x, *arguments)


_LACKS_16_BITS = torch.__version__ < "2.1"

HAS_LANCZOS = hasattr(torch._C._nn, "_upsample_lanczos2d_aa")


def kernel_name(mode: str, antialias: bool, axes: int) -> str:
    if mode == "area":
        return f"adaptive_avg_pool{axes}d"
    if mode == "nearest-exact":
        return f"_upsample_nearest_exact{axes}d"
    return f"_upsample_{mode}2d_aa" if antialias else f"upsample_{mode}{axes}d"


def kernel_call(op: Interpolate) -> tuple[Callable[..., Tensor], tuple[Any, ...]]:
    """What PyTorch's function calls for a forward, and the arguments after the tensor."""
    name = kernel_name(op.mode, op.antialias, len(op.size))
    if op.mode == "area":
        return getattr(torch.nn.functional, name), (op.size,)
    size = op.size if op.scale_factor is None else None
    corners = () if op.mode.startswith("nearest") else (op.align_corners,)
    return getattr(torch._C._nn, name), (size, *corners, op.scale_factor)


@functools.cache
def _has_kernel(mode: str, antialias: bool, axes: int, key: str) -> bool:
    """For a dispatch key. That depends on PyTorch's release."""
    name = "aten::" + kernel_name(mode, antialias, axes)
    return any(
        torch._C._dispatch_has_kernel(one) and torch._C._dispatch_has_kernel_for_dispatch_key(one, key)
        for one in (name, name + ".vec")
    )


def autocast(op: Interpolate, x: Tensor) -> Tensor:
    """The input in the type that PyTorch would resize it in."""
    if _is_any_autocast_enabled() and x.element_size() == 2:
        key = torch._C.DispatchKey.AutocastCUDA if x.is_cuda else torch._C.DispatchKey.AutocastCPU
        enabled = not torch._C._dispatch_tls_is_dispatch_key_excluded(key)
        if enabled and _has_kernel(
            op.mode, op.antialias, len(op.size), "AutocastCUDA" if x.is_cuda else "AutocastCPU"
        ):
            return x.float()
    return x


def may_refuse(op: Interpolate, dtype: torch.dtype, on_gpu: bool) -> bool:
    """Whether PyTorch may lack a kernel for this mode, or for this float type."""
    if op.mode == "lanczos" and not _has_kernel(op.mode, True, 2, "CUDA" if on_gpu else "CPU"):
        return True
    return not on_gpu and dtype in (torch.float16, torch.bfloat16) and (op.antialias or _LACKS_16_BITS)


def factor_is_ignored(op: Interpolate, shape: Sequence[int]) -> bool:
    """Whether a factor other than 1 leaves a length unchanged. Some kernels copy then, and some do not."""
    if op.scale_factor is None or op.align_corners:
        return False
    return any(f != 1 and int(n * f) == n for n, f in zip(shape[2:], op.scale_factor))


def cpu_differs(op: Interpolate, shape: Sequence[int], dtype: torch.dtype) -> bool:
    """Whether PyTorch's CPU kernels may give other finite values, as docs/reference/operators.md lists."""
    if factor_is_ignored(op, shape):
        return True
    if not op.mode.startswith("nearest"):
        return op.antialias and op.size[1] == 1 and op.size[0] != shape[2]
    for n, m, factor in zip(shape[2:], op.size, op.scale_factor or itertools.repeat(None)):
        ratio = m / n if factor is None else factor
        scale = ctypes.c_float(1 / ratio).value
        if dtype == torch.float64 and scale != 1 / ratio:
            return True
        if op.mode == "nearest" and m == 2 * n and ratio != 2:
            return True
        if op.mode == "nearest-exact" and 0 < 1 - scale * (int(ratio) + 0.5) < 1e-7:
            return True
    return False
