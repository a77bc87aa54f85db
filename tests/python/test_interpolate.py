"""interpolate through the C API, beside PyTorch's own."""

import pytest
import torch
import torch.nn.functional as F
from capi import MODES, Interpolate, Selector


def backward_op(input_size, size):
    return Interpolate(mode=MODES.index("bicubic"), backward=1, size=size, input_size=input_size)


def bicubic_backward(gradient, input_size):
    x = gradient.new_zeros(*gradient.shape[:2], *input_size, requires_grad=True)
    return torch.autograd.grad(F.interpolate(x, gradient.shape[2:], mode="bicubic"), x, gradient)[0]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_forward_matches_pytorch(selector, device, mode, layout):
    x = torch.randn(2, 8, 19, 37, device=device).contiguous(memory_format=layout)
    for antialias in [False] if mode.startswith("nearest") else [False, True]:
        y = selector(Interpolate(mode=MODES.index(mode), size=(31, 16), antialias=antialias), x)
        torch.testing.assert_close(
            y, F.interpolate(x, (31, 16), mode=mode, antialias=antialias), atol=5e-5, rtol=0
        )
        assert y.is_contiguous(memory_format=layout)


def test_backward_takes_an_expanded_gradient(selector, device):
    gradient = torch.randn(1, 3, 1, 40, device=device).expand(2, 3, 24, 40)
    result = selector(backward_op((9, 14), (24, 40)), gradient)
    torch.testing.assert_close(result, bicubic_backward(gradient, (9, 14)), atol=2e-4, rtol=0)


def make_other_plans(selector, gpu, count):
    """Each has weights of its own, about 50 kB of them."""
    for i in range(count):
        width = 1000 + 4 * (i % 100)
        size = (2 * (8 + i // 100), 2 * width)
        selector(backward_op((size[0] // 2, width), size), torch.empty(1, 1, *size, device=gpu))


@pytest.mark.exclusive
def test_a_graph_keeps_a_dropped_plan_while_10000_others_come_and_go(gpu):
    selector = Selector(plan_cache_bytes=4 << 20)
    gradient = torch.randn(2, 3, 50, 70, device=gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = selector(backward_op((21, 17), (50, 70)), gradient)
    free_before = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved()
    make_other_plans(selector, gpu, 10_000)
    assert free_before - torch.cuda.mem_get_info()[0] - torch.cuda.memory_reserved() < 48 << 20
    del selector
    gradient.normal_()
    graph.replay()
    torch.testing.assert_close(result, bicubic_backward(gradient, (21, 17)), atol=2e-4, rtol=0)


def test_weights_outlive_a_launch_that_is_still_queued(gpu):
    selector = Selector(plan_cache_bytes=1)
    gradient, stream = torch.randn(2, 3, 50, 70, device=gpu), torch.cuda.Stream()
    op = backward_op((21, 17), (50, 70))
    expected = selector(op, gradient)
    make_other_plans(selector, gpu, 300)  # compiles now, not while the stream sleeps
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(2_000_000_000)
        result = selector(op, gradient)
    make_other_plans(selector, gpu, 300)
    torch.cuda.synchronize()
    assert torch.equal(result, expected)


def test_plans_come_and_go_inside_a_capture(gpu):
    selector = Selector(plan_cache_bytes=1)
    make_other_plans(selector, gpu, 70)
    gradients = [torch.randn(1, 1, 16, 2000 + 8 * i, device=gpu) for i in range(100)]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(200):  # enough dropped weights that some are freed during the capture
            selector.plan_for(backward_op((8, 1000), (16, 2000)), gradients[0])
        results = [selector(backward_op((8, g.shape[3] // 2), tuple(g.shape[2:])), g) for g in gradients]
    graph.replay()
    for gradient, result in zip(gradients, results, strict=True):
        torch.testing.assert_close(result, bicubic_backward(gradient, result.shape[2:]), atol=2e-4, rtol=0)
