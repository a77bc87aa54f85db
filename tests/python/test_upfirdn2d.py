"""The C API on PyTorch's tensors, streams and graphs."""

import ctypes as c
import threading

import pytest
import torch
from capi import Selector, Upfirdn2d, describe
from definitions import assert_near, defined
from firtune._capi import Problem, check, library
from firtune.torch import _launch


def make_op(taps, up=1, down=1, padding=(2, 1, 2, 1), gain=1.0):
    return Upfirdn2d(
        filter_rank=taps.ndim,
        filter_shape=tuple(taps.shape),
        up=(up, up),
        down=(down, down),
        padding=padding,
        gain=gain,
    )


def composite(op, x, taps):
    return defined(x, taps, op.up, op.down, op.padding, gain=op.gain)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_matches_the_composite_and_keeps_the_memory_format(selector, device, dtype, layout):
    x = torch.randn(2, 8, 20, 33, device=device).to(dtype, memory_format=layout)
    taps = torch.randn(4, 4, device=device)
    op = make_op(taps, up=2, gain=4)
    for view in (x, x[:, 1:7, 1:, 3:]):
        y = selector(op, view, taps)
        assert y.is_contiguous(memory_format=layout)
        assert_near(y, composite(op, view, taps))


def test_the_adjoint_is_autograds_gradient(selector, device):
    x = torch.randn(2, 3, 17, 22, device=device, requires_grad=True)
    taps = torch.randn(12, device=device)
    op, adjoint = make_op(taps, up=2, down=3, padding=(7, -2, 0, 5)), Upfirdn2d()
    check(library().firtune_upfirdn2d_adjoint(c.byref(op), c.byref(describe(x)), c.byref(adjoint)))
    y = composite(op, x, taps)
    incoming = torch.randn_like(y, dtype=torch.float32)
    y.backward(incoming)
    assert_near(selector(adjoint, incoming, taps), x.grad.double())


@pytest.mark.exclusive
def test_runs_in_order_on_the_given_stream_without_waiting(selector, gpu):
    x, taps = torch.zeros(4, 8, 65, 65, device=gpu), torch.randn(4, 4, device=gpu)
    op = make_op(taps)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        selector(op, x.normal_(), taps)  # loads both kernels, and has the allocator keep an output's memory
        torch.cuda._sleep(200_000_000)
        x.normal_()
        y = selector(op, x, taps)
        assert not stream.query()
    stream.synchronize()
    assert_near(y, composite(op, x, taps))


def test_plans_from_a_cold_cache_inside_a_capture(gpu, tmp_path):
    x, taps = torch.randn(2, 4, 31, 31, device=gpu), torch.randn(5, device=gpu)
    op = make_op(taps, down=2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = Selector(cache_dir=bytes(tmp_path))(op, x, taps)
    for _ in range(2):
        x.normal_()
        taps.normal_()
        graph.replay()
        assert_near(y, composite(op, x, taps))


def test_runs_from_a_new_thread(selector, device):
    x, taps = torch.randn(2, 4, 31, 31, device=device), torch.randn(3, 3, device=device)
    op, results = make_op(taps), []
    threads = [threading.Thread(target=lambda: results.append(selector(op, x, taps))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4
    for y in results:
        assert_near(y, composite(op, x, taps))


def test_operands_in_another_order_than_the_librarys_are_refused():
    """A plan takes their addresses by position."""
    x = torch.zeros(1, 1, 2, 2)
    operands = {name: _launch.describe(x) for name in ("input", "output")} | {"filter": None}
    with pytest.raises(ValueError, match=r"expected \['input', 'filter', 'output'\]"):
        Problem("upfirdn2d", {}, operands)


def test_an_operand_of_too_many_axes_is_refused():
    with pytest.raises(ValueError, match="the input has 6 axes; expected 1 to 5"):
        Problem("upfirdn2d", {}, {"input": _launch.describe(torch.zeros([1] * 6))})
