"""firtune.torch.interpolate, its backward and patch(), beside PyTorch's own."""

import inspect

import firtune.torch as ft
import numpy as np
import pytest
import torch
import torch.nn.functional as F

pytestmark = pytest.mark.usefixtures("seeded")

COVERED = [
    {"size": (31, 16)},
    {"size": np.int64(9), "mode": "nearest-exact"},
    {"size": [torch.tensor(7), 50], "mode": "bilinear", "align_corners": True},
    {"scale_factor": 2, "mode": "bilinear"},
    {"scale_factor": (1.7, 0.6), "mode": "bicubic"},
    {"scale_factor": (1.7, 0.6), "mode": "bicubic", "recompute_scale_factor": True},
    {"scale_factor": np.float32(0.375), "mode": "bilinear", "antialias": True},
    {"size": torch.Size([8, 45]), "mode": "bicubic", "antialias": True, "align_corners": False},
]


def is_firtunes(y):
    return type(y.grad_fn).__name__ == "_ResampleBackward"


def test_has_pytorchs_signature():
    def parameters(function):
        return [(one.name, one.default) for one in inspect.signature(function).parameters.values()]

    assert parameters(ft.interpolate) == parameters(F.interpolate)
    assert parameters(ft.interpolate_backward)[2:] == parameters(F.interpolate)[1:]


@pytest.mark.parametrize("keywords", COVERED)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_both_directions_match_pytorch(device, keywords, layout):
    x = torch.randn(2, 8, 19, 37, device=device).contiguous(memory_format=layout).requires_grad_()
    y, expected = ft.interpolate(x, **keywords), F.interpolate(x, **keywords)
    assert is_firtunes(y) and y.is_contiguous(memory_format=layout)
    torch.testing.assert_close(y, expected, atol=5e-5, rtol=0)

    incoming = torch.randn_like(y)
    (gradient,) = torch.autograd.grad(y, x, incoming)
    assert gradient.is_contiguous(memory_format=layout)
    torch.testing.assert_close(gradient, torch.autograd.grad(expected, x, incoming)[0], atol=2e-4, rtol=0)
    assert torch.equal(ft.interpolate_backward(incoming, x.shape, **keywords), gradient)


def test_a_backward_takes_the_size_from_its_gradient():
    incoming = torch.randn(1, 2, 9, 5)
    given = ft.interpolate_backward(incoming, [1, 2, 4, 7], (9, 5), mode="bicubic")
    assert torch.equal(ft.interpolate_backward(incoming, [1, 2, 4, 7], mode="bicubic"), given)


@pytest.mark.parametrize(
    ("shape", "dtype", "keywords"),
    [
        ((2, 3, 9), torch.float32, {"size": 5, "mode": "linear"}),
        ((1, 2, 3, 4, 5), torch.float32, {"scale_factor": 2}),
        ((2, 3, 9, 9), torch.float32, {"size": 4, "mode": "area"}),
        ((2, 3, 9, 9), torch.uint8, {"size": 4}),
        ((1, 1, 1, (1 << 22) + 1), torch.float32, {"size": (1, 7)}),
    ],
)
def test_the_rest_goes_to_pytorch(device, shape, dtype, keywords):
    x = (torch.rand(shape, device=device) * 255).to(dtype)
    assert torch.equal(ft.interpolate(x, **keywords), F.interpolate(x, **keywords))


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"size": 4, "scale_factor": 2},
        {"size": (4, 4, 4)},
        {"size": (4.0, 4)},
        {"size": 0},
        {"size": 4, "recompute_scale_factor": True},
        {"size": 4, "align_corners": False},
        {"size": 4, "antialias": True},
        {"size": 4, "mode": "cubic"},
        {"scale_factor": 0.01},
        {"scale_factor": -2},
    ],
)
def test_bad_arguments_get_pytorchs_error(keywords):
    x = torch.zeros(1, 1, 8, 8)
    with pytest.raises((ValueError, TypeError, RuntimeError)) as theirs:
        F.interpolate(x, **keywords)
    with pytest.raises(theirs.type) as ours:
        ft.interpolate(x, **keywords)
    assert str(ours.value) == str(theirs.value)


def test_a_backward_refuses_what_does_not_fit():
    incoming = torch.zeros(1, 2, 8, 8)
    with pytest.raises(ValueError, match=r"\[1, 2, 8, 8\]; expected \[1, 2, 12, 12\]"):
        ft.interpolate_backward(incoming, [1, 2, 4, 4], scale_factor=3)
    with pytest.raises(ValueError, match=r"input_shape=\[4, 4\]"):
        ft.interpolate_backward(incoming, [4, 4])
    with pytest.raises(ValueError, match="mode='area'"):
        ft.interpolate_backward(incoming, [1, 2, 4, 4], mode="area")
    with pytest.raises(TypeError, match="torch.int32"):
        ft.interpolate_backward(incoming.int(), [1, 2, 4, 4])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_autocast_gives_pytorchs_type_for_a_resize_and_the_inputs_for_upfirdn2d(device, dtype):
    x = torch.randn(1, 2, 8, 8, device=device).to(dtype).requires_grad_()
    with torch.autocast(x.device.type, torch.bfloat16):
        for mode in "nearest", "bilinear", "bicubic":
            y = ft.interpolate(x, 12, mode=mode)
            assert y.dtype == F.interpolate(x, 12, mode=mode).dtype
        z = ft.filter2d(x, ft.setup_filter([1, 2, 1], device))
    (y.sum() + z.sum()).backward()
    assert (z.dtype, x.grad.dtype) == (dtype, dtype)


def test_patch_reaches_modules_and_ends_with_its_block():
    original, layer = F.interpolate, torch.nn.Upsample(scale_factor=2, mode="bicubic")
    x = torch.randn(1, 2, 5, 5, requires_grad=True)
    with pytest.raises(KeyError), ft.patch():
        with ft.patch():
            assert F.interpolate(x, 2, mode="area").shape == (1, 2, 2, 2)
        assert is_firtunes(layer(x))
        with torch.device("cpu"):  # a mode, which PyTorch's function hands itself to by its patched name
            assert F.interpolate(x[0], 2).shape == (2, 5, 2)
        raise KeyError
    assert F.interpolate is original and not is_firtunes(layer(x))


def test_patch_lasts_without_a_block(monkeypatch):
    monkeypatch.setattr(F, "interpolate", F.interpolate)
    ft.patch()
    assert is_firtunes(F.interpolate(torch.randn(1, 2, 5, 5, requires_grad=True), 7))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_patched_model_can_still_be_traced():
    def model(x):
        return F.interpolate(x, scale_factor=2)

    x = torch.randn(1, 2, 5, 5)
    with ft.patch():
        traced = [torch.jit.trace(model, x[..., :3]), torch.fx.symbolic_trace(model)]
    for one in traced:
        assert torch.equal(one(x), model(x))
