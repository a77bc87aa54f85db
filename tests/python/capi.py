"""Runs the C API on tensors, with a selector of the test's own and no plan kept."""

import ctypes

import torch
from firtune import _capi
from firtune.torch._launch import describe


class Selector(_capi.Selector):
    def plan_for(self, op, x):
        source = describe(x)
        target = _capi.Tensor()
        output = getattr(_capi.library(), f"firtune_{op.name}_output")
        _capi.check(output(*map(ctypes.byref, (op, source, target))))
        return self.plan(op, source, target, x.get_device()), target

    def __call__(self, op, x, taps=None):
        """Plans, runs on the current stream, and drops the plan."""
        plan, target = self.plan_for(op, x)
        y = x.new_empty_strided(tuple(target.sizes), tuple(target.strides))
        workspace = x.new_empty(plan.workspace_bytes, dtype=torch.uint8)
        stream = torch.cuda.current_stream().cuda_stream if x.is_cuda else 0
        plan.run(
            x.data_ptr(), 0 if taps is None else taps.data_ptr(), y.data_ptr(), workspace.data_ptr(), stream
        )
        return y
