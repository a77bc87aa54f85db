"""Repeats an eager call in native code, past the checks and decisions of its first time.

A key holds all that those depend on: the arguments, each tensor's description, and PyTorch's state. So a new
decision that depends on anything else needs that in the rules below, or among the key's arguments.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

from firtune import _paths
from firtune.torch import _context, _explain
from firtune.torch._operator import Inputs, Operator, Result

Shortcut = Callable[[Inputs], Result]
_Value = TypeVar("_Value")

_MAX_SHORTCUTS = 512  # each keeps a plan alive

shortcuts: dict[Any, Shortcut] = {}


def remember(table: dict[Any, _Value], key: Any, value: _Value) -> None:
    """Unless the call has no key."""
    if key:
        table[key] = value
        with contextlib.suppress(RuntimeError, KeyError, StopIteration):  # another thread changed it
            while len(table) > _MAX_SHORTCUTS:
                del table[next(iter(table))]


class KeyRules(NamedTuple):
    """A call has no key if a veto holds or raises, or if its other arguments are not numbers and text."""

    state_vetoes: tuple[Callable[[], object], ...]
    state_facts: tuple[Callable[[], object], ...]
    tensor_vetoes: tuple[str | Callable[[Tensor], object], ...]  # a string names an attribute
    address: Callable[[Tensor], int] | None = None  # for the alignment; null vetoes
    tensor_types: tuple[type, ...] = _context.PLAIN_TYPES
    body: str = "_cdata"
    needs_gradient: str = "requires_grad"
    stable_abi: int = 0  # the address of a StableAbi, as in key.cpp


class Launch(NamedTuple):
    run_operands: int  # the address of firtune_plan_run_operands
    handle: int
    address: Callable[[Tensor], int]
    allocate: Callable[[], Result]
    allocate_workspace: Callable[[], Tensor] | None
    current_stream: Callable[[], int] | None
    on_failure: Callable[[Operator, Inputs], Result]  # it tries again, and raises what is wrong
    owner: object  # of the handle


_native = ctypes.PyDLL(str(_paths.shortcuts()))
for _function in _native.firtune_key_function, _native.firtune_run_function:
    _function.argtypes, _function.restype = [ctypes.py_object], ctypes.py_object

runner: Callable[[Launch], Callable[[Operator, Inputs], Result]] = _native.firtune_run_function


def _find_stable_abi() -> Any:
    """PyTorch's C functions that describe a tensor. None in a release that lacks one, which gets no keys."""
    names = "layout", "dtype", "device_type", "device_index", "dim", "sizes", "strides"
    library = ctypes.CDLL(torch._C.__file__)
    found: list[Any] = [
        getattr(library, f"aoti_torch_{name}", None)
        for name in ("layout_strided", *(f"get_{name}" for name in names))
    ]
    if not all(found):
        return None
    return (ctypes.c_void_p * len(found))(*(ctypes.cast(one, ctypes.c_void_p) for one in found))


_stable_abi = _find_stable_abi()


def _key_function(rules: KeyRules) -> Callable[..., bytes | None]:
    if _stable_abi is None:
        return lambda *arguments: None
    return _native.firtune_key_function(rules._replace(stable_abi=ctypes.addressof(_stable_abi)))  # type: ignore[no-any-return]


_ROUTE = KeyRules(
    state_vetoes=(torch._C._is_torch_function_mode_enabled, _explain.listeners.__len__),
    state_facts=(torch.is_grad_enabled, torch._C._get_deterministic_algorithms),
    tensor_vetoes=("is_nested",),
)

# Both take a tuple of the inputs, and then the other arguments.
# This one is for a call that goes to PyTorch, whose kernels take tensors of every kind.
route_key_of = _key_function(_ROUTE)

key_of = _key_function(
    KeyRules(
        state_vetoes=(
            *_ROUTE.state_vetoes,
            torch._C._is_tracing,
            torch._C._len_torch_dispatch_stack,
            torch._C._are_functorch_transforms_active,
            torch._C._autograd._profiler_enabled,
        ),
        state_facts=(
            *_ROUTE.state_facts,
            functools.partial(getattr, forward_ad, "_current_level"),
            torch.get_num_threads,
        ),
        tensor_vetoes=(
            *_ROUTE.tensor_vetoes,
            Tensor.is_neg,
            *([Tensor.has_names] if _context.HAS_NAMED_TENSORS else []),
            _context.is_copy_on_write,
        ),
        address=Tensor.data_ptr,  # it raises for a tensor without storage, and is null for a zero tensor
    )
)
