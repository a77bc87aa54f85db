"""firtune.torch.upfirdn2d and its helpers: results, layouts, filters and errors."""

import firtune.torch as ft
import numpy as np
import pytest
import torch
from definitions import assert_near, defined
from interpolate_cases import AtenOnly

pytestmark = pytest.mark.usefixtures("seeded")

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
LOPSIDED = {"up": (2, 3), "down": (3, 1), "padding": (4, -1, 0, 5), "flip_filter": True, "gain": -1.5}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("taps", [None, (5,), (3, 4)])
def test_matches_the_definition(device, dtype, taps):
    x = torch.randn(2, 3, 11, 14, device=device).to(dtype)
    f = taps and torch.randn(taps, device=device)
    y = ft.upfirdn2d(x, f, **LOPSIDED)
    assert y.dtype == dtype
    assert_near(y, defined(x, f, **LOPSIDED))


def test_one_number_is_for_all_sides_and_two_are_x_and_y():
    x, f = torch.randn(1, 2, 8, 9), torch.randn(3, 3)
    assert_near(ft.upfirdn2d(x, f, 2, np.int64(3), 1), defined(x, f, (2, 2), (3, 3), (1, 1, 1, 1)))
    assert_near(ft.upfirdn2d(x, f, padding=[1, 2]), defined(x, f, padding=(1, 1, 2, 2)))


def test_a_gain_of_zero_gives_zeros():
    assert not ft.upfirdn2d(torch.ones(1, 1, 2, 2), None, gain=0).any()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_takes_any_strides_and_keeps_the_memory_format(device, layout):
    x = torch.randn(2, 8, 12, 16, device=device).contiguous(memory_format=layout)
    f = torch.randn(4, 8, device=device)[:, ::2].T
    # The third differs from the second by its address alone, and the first comes again from a kept plan.
    for view in x, x[..., :15], x[..., 1:], x[:, 1:7, ::2], x.transpose(2, 3), x[:1].expand(3, -1, -1, -1), x:
        y = ft.upfirdn2d(view, f, padding=2)
        assert y.is_contiguous(memory_format=layout)
        assert_near(y, defined(view, f, padding=[2] * 4))


def test_one_pixel_keeps_its_memory_format(device):
    for layout in torch.contiguous_format, torch.channels_last:
        x = torch.empty(2, 8, 1, 1, device=device, memory_format=layout).normal_()
        assert ft.upfirdn2d(x, None, up=2).is_contiguous(memory_format=layout)


def test_tensors_whose_memory_is_not_their_values(device):
    x, f = torch.randn(1, 2, 6, 6, device=device), torch.randn(3, 3, device=device)
    assert_near(ft.upfirdn2d(x._neg_view(), f), -defined(x, f))
    assert_near(ft.upfirdn2d(x, f._neg_view()), -defined(x, f))
    assert not ft.upfirdn2d(torch._efficientzerotensor(x.shape, device=device), f).any()
    assert ft.upfirdn2d(x.to("meta"), f.to("meta"), up=2).shape == (1, 2, 10, 10)


@pytest.mark.skipif(not hasattr(torch._C, "_is_cow_tensor"), reason="this PyTorch has no lazy clones")
def test_a_lazy_clone_is_read_without_a_copy(device):
    x = torch.randn(2, 2, 6, 6, device=device)
    clone = x._lazy_clone()[1:]
    assert torch.equal(ft.upfirdn2d(clone, None), x[1:]) and torch._C._is_cow_tensor(clone)


def test_an_empty_batch_gives_an_empty_result_and_gradient(device):
    x = torch.empty(0, 3, 8, 8, device=device, requires_grad=True)
    y = ft.upsample2d(x, torch.ones(4, device=device))
    y.sum().backward()
    assert (y.shape, x.grad.shape) == ((0, 3, 16, 16), x.shape)


@pytest.mark.parametrize("filter_type", FLOATS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_takes_a_filter_of_any_float_type_and_reads_it_at_each_call(device, dtype, filter_type):
    x = torch.randn(1, 2, 9, 9, device=device, dtype=dtype)
    f = torch.empty(3, 3, device=device, dtype=filter_type)
    for _ in range(2):
        tolerance = 30 * torch.finfo(dtype).eps
        y = ft.upfirdn2d(x, f.normal_())
        torch.testing.assert_close(y, defined(x, f).to(dtype), rtol=tolerance, atol=tolerance)


def test_the_helpers_choose_the_padding():
    x, f = torch.randn(1, 2, 12, 12), torch.randn(5, 4)
    assert_near(ft.filter2d(x, f, 1, True, 2), defined(x, f, padding=(3, 2, 3, 3), flip_filter=True, gain=2))
    assert_near(ft.upsample2d(x, f, (2, 3), gain=2), defined(x, f, up=(2, 3), padding=(2, 1, 3, 1), gain=12))
    assert_near(ft.downsample2d(x, f, (2, 4), (0, -1)), defined(x, f, down=(2, 4), padding=(1, 1, 0, -1)))
    assert torch.equal(ft.filter2d(x, None), x)


def test_setup_filter():
    def check(f, expected):
        torch.testing.assert_close(f, torch.tensor(expected, dtype=torch.float32))

    check(ft.setup_filter(None), [[1]])
    check(ft.setup_filter([1, 3], gain=16), [[1, 3], [3, 9]])
    check(ft.setup_filter(np.array([1, 3]), gain=16, separable=True, flip_filter=True), [3, 1])
    check(ft.setup_filter([[1, 2], [3, 4]], normalize=False, flip_filter=True), [[4, 3], [2, 1]])
    assert [ft.setup_filter([1] * n).ndim for n in (7, 8)] == [2, 1]
    given = torch.tensor([[1.0, 3.0]])
    assert ft.setup_filter(given, device="meta").is_meta
    check(given, [[1, 3]])


def test_a_model_can_be_built_and_run_on_the_meta_device():
    with torch.device("meta"):
        f, empty = ft.setup_filter([1, 3]), ft.setup_filter(torch.ones(8))
        for taps in f, empty:
            y = ft.interpolate(ft.upsample2d(torch.ones(2, 3, 4, 5), taps), scale_factor=2)
            assert y.is_meta and y.shape == (2, 3, 16, 20)
    assert torch.equal(f, ft.setup_filter([1, 3])) and empty.is_meta


def test_a_filter_made_in_inference_mode_can_be_trained_with(device):
    with torch.inference_mode():
        made, plain = ft.setup_filter([1, 3], device), torch.randn(2, 2, device=device)
        frozen = torch.randn(1, 2, 5, 5, device=device)
    x = frozen.clone().requires_grad_()
    for f in made, plain:
        assert_near(*(torch.autograd.grad(one(x, f).sum(), x)[0] for one in (ft.upfirdn2d, defined)))
    made.requires_grad_()
    assert_near(*(torch.autograd.grad(one(frozen, made).sum(), made)[0] for one in (ft.upfirdn2d, defined)))


def test_a_subclass_with_its_own_operators_gets_pytorchs():
    x, f = torch.randn(2, 3, 6, 7, requires_grad=True), torch.randn(3, 4)
    for inference in False, True:
        with torch.inference_mode(inference):
            y = ft.upfirdn2d(AtenOnly(x), f, **LOPSIDED)
        assert_near(y.inner, defined(x, f, **LOPSIDED))


def test_functionalize():
    x, f = torch.randn(2, 3, 6, 7), torch.randn(3)
    y = torch.func.functionalize(lambda x: ft.upfirdn2d(x.clone().mul_(2), f, **LOPSIDED))(x)
    assert_near(y, defined(2 * x, f, **LOPSIDED))


X, F3 = torch.zeros(1, 1, 4, 4), torch.ones(3, 3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ft.upfirdn2d(X[0], F3), ValueError, r"\[1, 4, 4\]; expected \[N, C, H, W\]"),
        (lambda: ft.upfirdn2d(X.numpy(), F3), TypeError, "input is a ndarray"),
        (lambda: ft.upfirdn2d(X.int(), F3), TypeError, "input is torch.int32"),
        (lambda: ft.upfirdn2d(X[:, :0], F3), ValueError, "only the batch may be empty"),
        (lambda: ft.upfirdn2d(X, [1, 2]), TypeError, "filter is a list"),
        (lambda: ft.upfirdn2d(X, F3.long()), TypeError, "filter is torch.int64"),
        (lambda: ft.upfirdn2d(X, F3[None]), ValueError, r"shape \[1, 3, 3\]"),
        (lambda: ft.upfirdn2d(X, F3[:0]), ValueError, "filter_shape"),
        (lambda: ft.upfirdn2d(X, F3.to("meta")), ValueError, "filter is on meta"),
        (lambda: ft.upfirdn2d(X, F3, down=0), ValueError, "expected 1 or more"),
        (lambda: ft.upfirdn2d(X, F3, down=70000), ValueError, "from 1 to 65536"),
        (lambda: ft.upfirdn2d(X, F3, up=2.0), TypeError, "up is 2.0; expected integers"),
        (lambda: ft.upfirdn2d(X, F3, up=(1, 2, 3)), ValueError, r"or \(x, y\)"),
        (lambda: ft.upfirdn2d(X, F3, padding=(1, 2, 3)), ValueError, "left, right, top, bottom"),
        (lambda: ft.upfirdn2d(X, F3, padding=-1), ValueError, "leaves an output"),
        (lambda: ft.upfirdn2d(X, F3, padding=(2**64, -(2**64), 0, 0)), ValueError, "64 bits"),
        (lambda: ft.upfirdn2d(X, F3, gain=float("nan")), ValueError, "gain is nan"),
        (lambda: ft.setup_filter([]), ValueError, r"shape \[0\]"),
        (lambda: ft.setup_filter(F3, separable=True), ValueError, "separable needs"),
        (lambda: ft.setup_filter([1] * 8, gain=-1), ValueError, "square root"),
    ],
)
def test_bad_input_is_an_exception_that_says_why(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_filter_on_another_device_is_refused(gpu):
    ft.upfirdn2d(X.to(gpu), F3.to(gpu))
    for x, f in (X.to(gpu), F3), (X, F3.to(gpu)):
        with pytest.raises(ValueError, match="filter is on"):
            ft.upfirdn2d(x, f)
