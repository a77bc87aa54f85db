"""Runs any operator on real tensors, and caches its plans."""

from __future__ import annotations

import atexit
import functools
import multiprocessing.util
import os
import threading
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor
from torch._C import _get_deterministic_algorithms

from firtune import _capi
from firtune.torch import _explain
from firtune.torch._context import is_copy_on_write
from firtune.torch._operator import Inputs, Operator, Result, checked_empty_result, outputs_of
from firtune.torch._shortcuts import Launch, runner, shortcuts

_DTYPE_CODES = {getattr(torch, name): code for code, name in enumerate(_capi.DTYPES)}

# A plan, and a function that allocates its result.
_Entry = tuple[_capi.Plan, Callable[[], Result]]

_SWITCH_WORDS = {"": False, "0": False, "false": False, "1": True, "true": True}

_MAX_ENTRIES = 256  # each keeps its weights alive, past the limit of the selector's own cache


class OutOfMemoryError(torch.cuda.OutOfMemoryError, MemoryError):
    """The GPU is full. Programs catch that by either name."""


def _shared_address(x: Tensor) -> int:
    """Of a lazy clone, which data_ptr() would make copy its memory."""
    start: int = torch._C._data_address(x)  # type: ignore[attr-defined]
    return start + int(x.storage_offset()) * x.element_size()


def describe(x: Tensor) -> _capi.Operand:
    address = (_shared_address(x) if is_copy_on_write(x) else x.data_ptr()) | 16
    return _DTYPE_CODES[x.dtype], address & -address, x.shape, x.stride()


def _write_record() -> None:
    _capi.Selector()  # destroying any selector writes it


class _Planner:
    """The process's selector, made at the first call, and its latest plans."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, _Entry] = {}
        self.selector: _capi.Selector | None = None
        self._strict: bool | None = None  # None leaves it to the environment
        self._recording = False
        self._flushed_process = 0
        # Held across a fork, so that a child finds none of the selector's own locks taken.
        self._lock = lock = threading.Lock()
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

    @property
    def strict(self) -> bool:
        if self._strict is not None:
            return self._strict
        given = os.environ.get("FIRTUNE_STRICT", "")
        if (word := given.strip().lower()) not in _SWITCH_WORDS:
            raise ValueError(f"firtune: FIRTUNE_STRICT is {given!r}; expected 1 or 0.")
        return _SWITCH_WORDS[word]

    def set_strict(self, strict: bool) -> None:
        with self._lock:
            self._strict = strict
            self.entries.clear()
            shortcuts.clear()

    def plan(self, op: Operator, inputs: Inputs, outputs: tuple[Any, ...]) -> _capi.Plan:
        operands = {
            operand.name: None if x is None else describe(x)
            for operand, x in zip(op.operands, inputs + outputs)
        }
        with self._lock:
            if self.selector is None:
                self.selector = _capi.Selector()
                _capi.share_openmp_threads(torch._C.__file__)
                self._recording = bool(os.environ.get("FIRTUNE_RECORD"))
            return self.selector.plan(
                _capi.Problem(op.name, op.fields(inputs), operands),
                inputs[0].get_device(),
                threads=torch.get_num_threads(),
                strict=self.strict,
                allow_nondeterministic=not torch.are_deterministic_algorithms_enabled(),
            )

    def keep(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            # The library counts calls, and saves the record, only when it is asked for a plan.
            if self._recording:
                self._flush_when_a_worker_ends()
                return
            self.entries[key] = entry
            if len(self.entries) > _MAX_ENTRIES:
                del self.entries[next(iter(self.entries))]

    def _flush_when_a_worker_ends(self) -> None:
        """A forked worker skips the C library's exit handlers, one of which writes the record."""
        if self._flushed_process != os.getpid():
            self._flushed_process = os.getpid()
            multiprocessing.util.Finalize(None, _write_record, exitpriority=0)


planner = _Planner()


def _record_time() -> int | None:
    try:
        return os.stat(os.environ.get("FIRTUNE_RECORD", "")).st_mtime_ns
    except OSError:
        return None


def _report_an_empty_record(time_at_import: int | None) -> None:
    """Has the library warn, which it does only if there was a selector. Not if workers have recorded."""
    unused = os.environ.get("FIRTUNE_RECORD") and planner.selector is None
    if unused and _record_time() in (None, time_at_import) and multiprocessing.parent_process() is None:
        _write_record()


atexit.register(_report_an_empty_record, _record_time())


def launch(op: Operator, inputs: Inputs) -> Result:
    """Runs the library's kernel, without autograd."""
    try:
        try:
            return _run(op, inputs)
        except MemoryError:
            if not inputs[0].is_cuda or torch.cuda.is_current_stream_capturing():
                raise
        # The library gets its weights and kernels from the driver, whose memory PyTorch's cache may hold.
        torch.cuda.empty_cache()
        return _run(op, inputs)
    except (MemoryError, torch.cuda.OutOfMemoryError) as error:
        if inputs[0].is_cuda:
            raise OutOfMemoryError(*error.args) from None
        raise


def shortcut_of(op: Operator, inputs: Inputs) -> Callable[[Operator, Inputs], Result] | None:
    """What `launch` did with these, in native code. None where it kept no plan for the inputs as they are."""
    entry = planner.entries.get(_key_and_addresses(op, inputs)[0])
    if entry is None:
        return None
    (plan, allocate), x = entry, inputs[0]
    workspace = stream = None
    if plan.workspace_bytes:
        workspace = functools.partial(x.new_empty(0, dtype=torch.uint8).new_empty, plan.workspace_bytes)
    if x.is_cuda:
        stream = functools.partial(torch._C._cuda_getCurrentRawStream, x.get_device())
    return runner(
        Launch(
            _capi.run_operands_address(),
            plan.address,
            Tensor.data_ptr,
            allocate,
            workspace,
            stream,
            launch,
            plan,
        )
    )


def _key_and_addresses(op: Operator, inputs: Inputs) -> tuple[Hashable, list[int]]:
    # Operators are tuples, so two of different types may be equal.
    parts: list[Any] = [type(op), op, _get_deterministic_algorithms()]
    addresses = []
    for x in inputs:
        if x is None:
            addresses.append(0)
            parts.append(None)
        else:
            address = _shared_address(x) if is_copy_on_write(x) else x.data_ptr()
            addresses.append(address)
            device = x.get_device()
            parts += x.shape, x.stride(), x.dtype, device, address & 15
    if device < 0:
        parts.append(torch.get_num_threads())
    return tuple(parts), addresses


def _run(op: Operator, inputs: Inputs) -> Result:
    """Checks and shape rules run only for a key that is new."""
    key, addresses = _key_and_addresses(op, inputs)
    entry = planner.entries.get(key)
    if entry is not None:
        plan, allocate = entry
        result = allocate()
    elif dense := _made_dense(op, inputs):
        return _run(op, dense)
    else:
        result = checked_empty_result(op, inputs)
        plan = planner.plan(op, inputs, outputs_of(result))
        planner.keep(key, (plan, _allocator(result)))
    if type(result) is tuple:
        addresses += [0 if y is None else y.data_ptr() for y in result]
    else:
        addresses.append(result.data_ptr())
    # The allocator reuses its memory only for later work on this stream.
    workspace = inputs[0].new_empty(plan.workspace_bytes, dtype=torch.uint8) if plan.workspace_bytes else None
    device = inputs[0].get_device()
    plan.run(
        addresses,
        0 if workspace is None else workspace.data_ptr(),
        0 if device < 0 else torch._C._cuda_getCurrentRawStream(device),
    )
    if _explain.listeners:
        _explain.note_plan(op.name, inputs[0], plan)
    return result


def _made_dense(op: Operator, inputs: Inputs) -> Inputs | None:
    """The inputs with a contiguous copy of one that needs it, or None where none does."""
    for i, (operand, x) in enumerate(zip(op.operands, inputs)):
        if operand.dense and x is not None and not x.is_contiguous():
            return *inputs[:i], x.contiguous(), *inputs[i + 1 :]
    return None


# Those of Inductor's code, which skip the dispatcher and so take half as long. They came with PyTorch 2.3.
_QUICK_ALLOCATORS = {
    kind: getattr(torch._C._dynamo.guards, f"_empty_strided_{kind}", None) for kind in ("cpu", "cuda")
}


def _allocator(result: Result) -> Callable[[], Result]:
    """A function that makes results like this one, and does not keep its memory."""
    if isinstance(result, tuple):
        allocators = [None if y is None else _allocator(y) for y in result]
        return lambda: tuple([None if allocate is None else allocate() for allocate in allocators])
    shape, strides, dtype, device = tuple(result.shape), result.stride(), result.dtype, result.get_device()
    quick = _QUICK_ALLOCATORS[result.device.type]
    if quick is not None and (device < 0 or torch.cuda.device_count() == 1):
        return functools.partial(quick, shape, strides, dtype)
    anywhere = functools.partial(result.new_empty(0).new_empty_strided, shape, strides)
    if quick is None:
        return anywhere
    current = torch._C._cuda_getDevice
    return lambda: quick(shape, strides, dtype) if current() == device else anywhere()
