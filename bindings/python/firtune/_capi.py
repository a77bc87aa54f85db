"""firtune.h through ctypes. It knows no framework."""

from __future__ import annotations

import ctypes as c
import functools
import os
import struct
import weakref
from typing import Any, NoReturn

from firtune import _paths

CPU = -1
DTYPES = ("float32", "float16", "bfloat16", "float64")
MODES = ("nearest", "nearest-exact", "bilinear", "bicubic")
MATCHES = ("exact", "nearest", "other_device", "default")


class _Struct(c.Structure):
    def __init__(self, **fields: Any) -> None:
        super().__init__(struct_size=c.sizeof(self), **fields)


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return [("struct_size", c.c_size_t), *types.items()]


class SelectorOptions(_Struct):
    _fields_ = _fields(
        table_path=c.c_char_p,
        table_text=c.c_char_p,
        cache_dir=c.c_char_p,
        log=c.c_void_p,
        log_context=c.c_void_p,
        plan_cache_bytes=c.c_int64,
        ignore_environment=c.c_int64,
    )


class PlanOptions(_Struct):
    _fields_ = _fields(threads=c.c_int64, strict=c.c_int32, allow_nondeterministic=c.c_int32)


class PlanInfo(_Struct):
    _fields_ = _fields(
        workspace_bytes=c.c_int64, config=c.c_char_p, match=c.c_int32, checked=c.c_int32, table=c.c_char_p
    )


class Tensor(_Struct):
    _fields_ = _fields(dtype=c.c_int32, alignment=c.c_int32, sizes=c.c_int64 * 4, strides=c.c_int64 * 4)


class Upfirdn2d(_Struct):
    name = "upfirdn2d"
    _fields_ = _fields(
        filter_rank=c.c_int64,
        filter_shape=c.c_int64 * 2,
        up=c.c_int64 * 2,
        down=c.c_int64 * 2,
        padding=c.c_int64 * 4,
        gain=c.c_double,
        filter_dtype=c.c_int32,
        flip_filter=c.c_int32,
        gain_is_set=c.c_int64,
    )


class Interpolate(_Struct):
    name = "interpolate"
    _fields_ = _fields(
        mode=c.c_int32,
        backward=c.c_int32,
        align_corners=c.c_int32,
        antialias=c.c_int32,
        size=c.c_int64 * 2,
        scale_factor=c.c_double * 2,
        input_size=c.c_int64 * 2,
    )


# firtune_run_arguments. Packing it takes a fraction of the time that filling a Structure does.
_RUN_ARGUMENTS = struct.Struct("N5P")


@functools.cache
def library() -> c.CDLL:
    """libfirtune, loaded at its first use."""
    _paths.export_nvrtc()
    loaded = c.CDLL(str(_paths.library()))
    loaded.firtune_last_error.restype = c.c_char_p
    loaded.firtune_version.restype = c.c_char_p
    return loaded


def _fail(status: int) -> NoReturn:
    kind = {1: ValueError, 3: MemoryError}.get(status, RuntimeError)
    raise kind("firtune: " + library().firtune_last_error().decode(errors="replace"))


def check(status: int) -> None:
    """Raises the error that a status of the library stands for."""
    if status:
        _fail(status)


class Plan:
    """Owns a firtune_plan."""

    def __init__(self, handle: c.c_void_p) -> None:
        self._handle = handle
        self._run = library().firtune_plan_run
        # Not at exit, when another thread may still run it.
        weakref.finalize(self, library().firtune_plan_release, handle).atexit = False
        info = PlanInfo()
        check(library().firtune_plan_describe(handle, c.byref(info)))
        self.workspace_bytes: int = info.workspace_bytes
        self.config: str = info.config.decode()
        self.match: str = MATCHES[info.match]
        self.checked = bool(info.checked)
        self.table = None if info.table is None else os.fsdecode(info.table)

    def run(self, source: int, taps: int, target: int, workspace: int, stream: int) -> None:
        """Each is an address, or 0 for none."""
        arguments = _RUN_ARGUMENTS.pack(_RUN_ARGUMENTS.size, source, taps, target, workspace, stream)
        status = self._run(self._handle, arguments)
        if status:
            _fail(status)


class Selector:
    """Owns a firtune_selector. The keywords are the fields of firtune_selector_options."""

    def __init__(self, **options: Any) -> None:
        self._handle = c.c_void_p()
        check(library().firtune_selector_create(c.byref(SelectorOptions(**options)), c.byref(self._handle)))
        weakref.finalize(self, library().firtune_selector_destroy, self._handle).atexit = False

    def plan(
        self, op: Upfirdn2d | Interpolate, source: Tensor, target: Tensor, device: int, **options: int
    ) -> Plan:
        """The keywords are the fields of firtune_plan_options."""
        handle = c.c_void_p()
        make = getattr(library(), f"firtune_plan_{op.name}")
        operands = c.byref(op), c.byref(source), c.byref(target)
        check(make(self._handle, *operands, device, c.byref(PlanOptions(**options)), c.byref(handle)))
        return Plan(handle)
