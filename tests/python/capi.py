"""libfirtune's C API through ctypes, as a program in another language would see it."""

import ctypes as c

import torch
from programs import BUILD

CPU = -1
DTYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 2, torch.float64: 3}

lib = c.CDLL(str(BUILD / "lib" / "libfirtune.so"))
lib.firtune_last_error.restype = c.c_char_p


class Struct(c.Structure):
    def __init__(self, **fields):
        super().__init__(struct_size=c.sizeof(self), **fields)


class SelectorOptions(Struct):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("table_path", c.c_char_p),
        ("table_text", c.c_char_p),
        ("cache_dir", c.c_char_p),
        ("log", c.c_void_p),
        ("log_context", c.c_void_p),
        ("plan_cache_bytes", c.c_int64),
        ("ignore_environment", c.c_int64),
    ]


class Tensor(Struct):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("dtype", c.c_int32),
        ("alignment", c.c_int32),
        ("sizes", c.c_int64 * 4),
        ("strides", c.c_int64 * 4),
    ]


class Upfirdn2d(Struct):
    name = "upfirdn2d"
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("filter_rank", c.c_int64),
        ("filter_shape", c.c_int64 * 2),
        ("up", c.c_int64 * 2),
        ("down", c.c_int64 * 2),
        ("padding", c.c_int64 * 4),
        ("gain", c.c_double),
        ("filter_dtype", c.c_int32),
        ("flip_filter", c.c_int32),
    ]


class Interpolate(Struct):
    name = "interpolate"
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("mode", c.c_int32),
        ("backward", c.c_int32),
        ("align_corners", c.c_int32),
        ("antialias", c.c_int32),
        ("size", c.c_int64 * 2),
        ("scale_factor", c.c_double * 2),
        ("input_size", c.c_int64 * 2),
    ]


class RunArguments(Struct):
    _fields_ = [("struct_size", c.c_size_t)] + [
        (name, c.c_void_p) for name in ("input", "filter", "output", "workspace", "stream")
    ]


class PlanInfo(Struct):
    _fields_ = [
        ("struct_size", c.c_size_t),
        ("workspace_bytes", c.c_int64),
        ("config", c.c_char_p),
        ("match", c.c_int32),
        ("checked", c.c_int32),
    ]


def check(status):
    if status != 0:
        raise RuntimeError(lib.firtune_last_error().decode())


def describe(tensor):
    alignment = min(16, tensor.data_ptr() & -tensor.data_ptr()) or 16
    return Tensor(
        dtype=DTYPES[tensor.dtype], alignment=alignment, sizes=tuple(tensor.shape), strides=tensor.stride()
    )


class Selector:
    def __init__(self, **options):
        self.handle = c.c_void_p()
        check(lib.firtune_selector_create(c.byref(SelectorOptions(**options)), c.byref(self.handle)))

    def __del__(self):
        lib.firtune_selector_destroy(self.handle)

    def _plan(self, op, x):
        source, target, plan = describe(x), Tensor(), c.c_void_p()
        check(getattr(lib, f"firtune_{op.name}_output")(c.byref(op), c.byref(source), c.byref(target)))
        device = x.device.index if x.is_cuda else CPU
        make_plan = getattr(lib, f"firtune_plan_{op.name}")
        check(
            make_plan(self.handle, c.byref(op), c.byref(source), c.byref(target), device, None, c.byref(plan))
        )
        return plan, target

    def plan_only(self, op, x):
        lib.firtune_plan_release(self._plan(op, x)[0])

    def __call__(self, op, x, taps=None):
        """Plans, runs on the current stream, and drops the plan."""
        plan, target = self._plan(op, x)
        y = torch.empty_strided(tuple(target.sizes), tuple(target.strides), dtype=x.dtype, device=x.device)
        info = PlanInfo()
        check(lib.firtune_plan_describe(plan, c.byref(info)))
        workspace = torch.empty(info.workspace_bytes, dtype=torch.uint8, device=x.device)
        arguments = RunArguments(
            input=x.data_ptr(),
            filter=None if taps is None else taps.data_ptr(),
            output=y.data_ptr(),
            workspace=workspace.data_ptr(),
            stream=torch.cuda.current_stream().cuda_stream if x.is_cuda else None,
        )
        check(lib.firtune_plan_run(plan, c.byref(arguments)))
        lib.firtune_plan_release(plan)
        return y
