"""Runs the C API's typed functions on tensors, with a selector of the test's own and no plan kept."""

import ctypes as c

import torch
from firtune import _capi
from firtune._capi import Struct, check, library, members

MODES = ("nearest", "nearest-exact", "bilinear", "bicubic")


class Tensor(Struct):
    _fields_ = members(dtype=c.c_int32, alignment=c.c_int32, sizes=c.c_int64 * 4, strides=c.c_int64 * 4)


class Upfirdn2d(Struct):
    name = "upfirdn2d"
    _fields_ = members(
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


class Interpolate(Struct):
    name = "interpolate"
    _fields_ = members(
        mode=c.c_int32,
        backward=c.c_int32,
        align_corners=c.c_int32,
        antialias=c.c_int32,
        size=c.c_int64 * 2,
        scale_factor=c.c_double * 2,
        input_size=c.c_int64 * 2,
    )


class RunArguments(Struct):
    _fields_ = members(**dict.fromkeys(["input", "filter", "output", "workspace", "stream"], c.c_void_p))


def describe(x):
    address, dtype = x.data_ptr() | 16, _capi.DTYPES.index(str(x.dtype).removeprefix("torch."))
    return Tensor(dtype=dtype, alignment=address & -address, sizes=tuple(x.shape), strides=x.stride())


class Selector(_capi.Selector):
    def plan_for(self, op, x):
        source, target, handle = describe(x), Tensor(), c.c_void_p()
        problem = [c.byref(one) for one in (op, source, target)]
        check(getattr(library(), f"firtune_{op.name}_output")(*problem))
        make = getattr(library(), f"firtune_plan_{op.name}")
        check(make(self._handle, *problem, x.get_device(), None, c.byref(handle)))
        return _capi.Plan(handle, operand_count=0), target

    def __call__(self, op, x, taps=None):
        """Plans, runs on the current stream, and drops the plan."""
        plan, target = self.plan_for(op, x)
        y = x.new_empty_strided(tuple(target.sizes), tuple(target.strides))
        workspace = x.new_empty(plan.workspace_bytes, dtype=torch.uint8)
        arguments = RunArguments(
            input=x.data_ptr(),
            filter=None if taps is None else taps.data_ptr(),
            output=y.data_ptr(),
            workspace=workspace.data_ptr(),
            stream=torch.cuda.current_stream().cuda_stream if x.is_cuda else None,
        )
        check(library().firtune_plan_run(plan._handle, c.byref(arguments)))
        return y
