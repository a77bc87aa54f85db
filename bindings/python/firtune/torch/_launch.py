"""Runs an operator on real tensors, from plans that it keeps."""

from __future__ import annotations

import atexit
import multiprocessing.util
import os
import threading
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from firtune import _capi
from firtune.torch import _explain
from firtune.torch._operators import DTYPES, Operator, empty_output

# A plan, with the sizes and strides of its output.
_Entry = tuple[_capi.Plan, tuple[int, ...], tuple[int, ...]]

_MOST_ENTRIES = 256  # each keeps its weights alive, past the limit of the selector's own cache


class OutOfMemoryError(torch.cuda.OutOfMemoryError, MemoryError):
    """The GPU is full. Programs catch that by either name."""


_is_copy_on_write: Callable[[Tensor], bool] = getattr(torch._C, "_is_cow_tensor", lambda _: False)


def _address_to_read(x: Tensor) -> int:
    """data_ptr() would make a lazy clone copy its memory."""
    if _is_copy_on_write(x):
        start: int = torch._C._data_address(x)  # type: ignore[attr-defined]
        return start + int(x.storage_offset()) * x.element_size()
    return x.data_ptr()


def describe(x: Tensor) -> _capi.Tensor:
    address = _address_to_read(x) | 16
    return _capi.Tensor(
        dtype=DTYPES[x.dtype], alignment=address & -address, sizes=tuple(x.shape), strides=x.stride()
    )


def _write_record() -> None:
    _capi.Selector()  # the end of any selector does it


class _Planner:
    """The process's selector, made at the first call, and its latest plans."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, _Entry] = {}
        self.selector: _capi.Selector | None = None
        self._recording = False
        self._flushed_process = 0
        # Held across a fork, so that a child finds none of the selector's own locks taken.
        self._lock = lock = threading.Lock()
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

    def plan(self, op: Operator, x: Tensor, f: Tensor | None, y: Tensor) -> _capi.Plan:
        with self._lock:
            if self.selector is None:
                self.selector = _capi.Selector()
                self._recording = bool(os.environ.get("FIRTUNE_RECORD"))
            return self.selector.plan(
                op.struct(x, f),
                describe(x),
                describe(y),
                x.get_device(),
                threads=torch.get_num_threads(),
                allow_nondeterministic=not torch.are_deterministic_algorithms_enabled(),
            )

    def keep(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            # The record is written every few seconds only while plans are being asked for.
            if self._recording:
                self._flush_when_a_worker_ends()
                return
            self.entries[key] = entry
            if len(self.entries) > _MOST_ENTRIES:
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
    """The library warns of one at exit, provided that there was a selector. Workers may have recorded."""
    unused = os.environ.get("FIRTUNE_RECORD") and planner.selector is None
    if unused and _record_time() in (None, time_at_import) and multiprocessing.parent_process() is None:
        _write_record()


atexit.register(_report_an_empty_record, _record_time())


def launch(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    """Knows nothing of autograd."""
    try:
        try:
            return _run(op, x, f)
        except MemoryError:
            if not x.is_cuda or torch.cuda.is_current_stream_capturing():
                raise
        # The library gets its weights and kernels from the driver, whose memory PyTorch's cache may hold.
        torch.cuda.empty_cache()
        return _run(op, x, f)
    except (MemoryError, torch.cuda.OutOfMemoryError) as error:
        if x.is_cuda:
            raise OutOfMemoryError(*error.args) from None
        raise


def _run(op: Operator, x: Tensor, f: Tensor | None) -> Tensor:
    """Every eager call comes here, so all that can be is decided by the key."""
    address = _address_to_read(x)
    device = x.get_device()
    if f is not None:
        f = f.contiguous()
    key = (
        op,
        x.shape,
        x.stride(),
        x.dtype,
        address & 15,
        device,
        torch.get_num_threads() if device < 0 else 0,
        torch._C._get_deterministic_algorithms(),
        None if f is None else (f.shape, f.dtype, f.device),
    )
    entry = planner.entries.get(key)
    if entry is None:
        y = empty_output(op, x, f)
        plan = planner.plan(op, x, f, y)
        planner.keep(key, (plan, tuple(y.shape), y.stride()))
    else:
        plan, sizes, strides = entry
        y = x.new_empty_strided(sizes, strides)
    # The allocator reuses its memory only for later work on this stream.
    workspace = x.new_empty(plan.workspace_bytes, dtype=torch.uint8) if plan.workspace_bytes else None
    plan.run(
        address,
        0 if f is None else f.data_ptr(),
        y.data_ptr(),
        0 if workspace is None else workspace.data_ptr(),
        0 if device < 0 else torch._C._cuda_getCurrentRawStream(device),
    )
    if _explain.listeners:
        _explain.note_plan(op.name, x, plan)
    return y
