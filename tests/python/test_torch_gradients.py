"""Derivatives of every order, in both modes, and under torch.func."""

from functools import partial

import firtune.torch as ft
import pytest
import torch
from definitions import assert_near, defined
from torch.autograd import grad, gradcheck, gradgradcheck

pytestmark = pytest.mark.usefixtures("seeded")

LOPSIDED = {"up": (2, 1), "down": (3, 2), "padding": (3, -1, 0, 2), "gain": 1.5}


def doubles(shape, device):
    return torch.randn(shape, device=device, dtype=torch.float64, requires_grad=True)


def check_two_orders(function, *inputs):
    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("taps", [(3,), (2, 3)])
@pytest.mark.parametrize("flip_filter", [False, True])
def test_upfirdn2d_for_input_and_filter(device, taps, flip_filter):
    function = partial(ft.upfirdn2d, flip_filter=flip_filter, **LOPSIDED)
    with torch.backends.cudnn.flags(enabled=False):  # its weight gradients differ from run to run
        check_two_orders(function, doubles((2, 2, 4, 5), device), doubles(taps, device))


def test_upfirdn2d_without_a_filter(device):
    check_two_orders(partial(ft.upfirdn2d, f=None, **LOPSIDED), doubles((1, 2, 4, 5), device))


@pytest.mark.parametrize(
    "keywords",
    [
        {"scale_factor": (1.7, 0.8)},
        {"size": (3, 8), "mode": "nearest-exact"},
        {"size": (3, 8), "mode": "bilinear", "align_corners": True},
        {"scale_factor": (1.7, 0.8), "mode": "bicubic"},
        {"size": (3, 2), "mode": "bicubic", "antialias": True},
    ],
)
def test_interpolate_and_its_backward(device, keywords):
    x = doubles((1, 2, 4, 5), device)
    check_two_orders(partial(ft.interpolate, **keywords), x)
    incoming = doubles(ft.interpolate(x, **keywords).shape, device)
    check_two_orders(partial(ft.interpolate_backward, input_shape=x.shape, **keywords), incoming)


def test_a_16_bit_filter_gets_its_gradient(device):
    x = torch.randn(2, 3, 9, 9, device=device).half()
    f = torch.randn(3, 3, device=device).half().requires_grad_()
    assert_near(grad(ft.upfirdn2d(x, f).sum(), f)[0], grad(defined(x, f).sum(), f)[0])


def test_an_r1_penalty(device):
    """The sum's gradient is an expanded scalar, and it reaches upfirdn2d first."""
    images, weight = doubles((2, 3, 12, 12), device), doubles((4, 3, 3, 3), device)
    f = ft.setup_filter([1, 3, 3, 2], device)

    def penalty_gradient(upfirdn2d, interpolate):
        x = torch.conv2d(interpolate(images, 15, mode="bicubic"), weight).tanh()
        x = upfirdn2d(x, f, padding=(2, 2, 2, 2)).abs()
        (slope,) = grad(upfirdn2d(x, f, down=(2, 2)).sum(), images, create_graph=True)
        return grad(slope.square().sum(), weight)[0]

    expected = penalty_gradient(defined, torch.nn.functional.interpolate)
    torch.testing.assert_close(penalty_gradient(ft.upfirdn2d, ft.interpolate), expected)


def test_the_fourth_derivative(device):
    x, f = doubles((1, 1, 5, 5), device), torch.randn(3, device=device)

    def fourth(function):
        y = function(x, f, **LOPSIDED).sin()
        for _ in range(4):
            (y,) = grad(y.sin().sum(), x, create_graph=True)
        return y

    torch.testing.assert_close(fourth(ft.upfirdn2d), fourth(defined))


def test_a_filter_changed_before_the_backward_is_an_error():
    f = torch.ones(2, 2)
    y = ft.upfirdn2d(doubles((1, 1, 4, 4), "cpu"), f)
    f.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_torch_func(device):
    xs, fs = doubles((3, 1, 2, 4, 5), device), doubles((3, 2, 2), device)
    ours, theirs = partial(ft.upfirdn2d, **LOPSIDED), partial(defined, **LOPSIDED)
    expected = torch.stack([theirs(x, fs[0]) for x in xs])
    torch.testing.assert_close(torch.vmap(ours, (2, None))(xs.movedim(0, 2), fs[0]), expected)
    expected = torch.stack([theirs(xs[0], f) for f in fs])
    torch.testing.assert_close(torch.vmap(ours, (None, 0))(xs[0], fs), expected)

    def hessian(interpolate):
        return torch.func.hessian(lambda x: interpolate(x, 3, mode="bilinear").sin().sum())(xs[0])

    torch.testing.assert_close(hessian(ft.interpolate), hessian(torch.nn.functional.interpolate))


FUSED = {
    "filtered_lrelu": (lambda x, b, f: ft.filtered_lrelu(x, f, f, b, 2, 2, 3, clamp=1.0), (1, 2, 3, 3)),
    "filtered_lrelu alone": (lambda x, b, f: ft.filtered_lrelu(x), (1, 2, 3, 3)),
    "bias_act": (lambda x, b, f: ft.bias_act(x, b, act="lrelu", clamp=0.7), (3, 2, 2)),
    "bias_act on one axis": (lambda x, b, f: ft.bias_act(x, b, dim=-1, gain=0.3), (2,)),
    "bias_act alone": (lambda x, b, f: ft.bias_act(x, act="relu"), (3, 2)),
    "filtered_snake": (lambda x, b, f: ft.filtered_snake(x, f, f, b, b, logscale=True), (1, 2, 5)),
}


@pytest.mark.parametrize("name", FUSED)
def test_fused_operators_take_batches_of_gradients_and_forward_over_reverse(name):
    function, shape = FUSED[name]
    inputs = doubles(shape, "cpu"), doubles(2, "cpu"), torch.rand(4, dtype=torch.float64)
    assert gradcheck(function, inputs, check_batched_grad=True, fast_mode=True)
    assert gradgradcheck(function, inputs, check_batched_grad=True, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no torch.jit.trace")
@pytest.mark.parametrize("name", FUSED)
def test_a_traced_fused_operator_keeps_its_kernel_and_its_gradients(name):
    function, shape = FUSED[name]
    inputs = doubles(shape, "cpu"), doubles(2, "cpu"), torch.rand(4, dtype=torch.float64)
    traced = torch.jit.trace(function, tuple(one / 2 for one in inputs))
    assert f"firtune::{name.split()[0]}" in str(traced.graph)
    assert torch.equal(traced(*inputs), function(*inputs))
    assert gradcheck(traced, inputs, fast_mode=True)
