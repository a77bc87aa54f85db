"""firtune.torch.interpolate and its backward, beside PyTorch's own."""

import inspect
import random

import firtune.torch as ft
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from interpolate_cases import REFUSED, drawn_keywords, drawn_view

pytestmark = pytest.mark.usefixtures("seeded")

COVERED = [
    {"size": (31, 16)},
    {"size": np.int64(9), "mode": "nearest-exact"},
    {"size": [np.int32(7), 50], "mode": "bilinear", "align_corners": True},
    {"scale_factor": 2, "mode": "bilinear"},
    {"scale_factor": (1.7, 0.6), "mode": "bicubic"},
    {"scale_factor": (1.7, 0.6), "mode": "bicubic", "recompute_scale_factor": True},
    {"scale_factor": np.float32(0.375), "mode": "bilinear", "antialias": True},
    {"size": torch.Size([8, 45]), "mode": "bicubic", "antialias": True, "align_corners": False},
]


def test_has_pytorchs_signature():
    def parameters(function):
        return [(one.name, one.default) for one in inspect.signature(function).parameters.values()]

    assert parameters(ft.interpolate) == parameters(F.interpolate)
    assert parameters(ft.interpolate_backward)[2:] == parameters(F.interpolate)[1:]


@pytest.mark.parametrize("keywords", COVERED)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_both_directions_match_pytorch(device, keywords, layout):
    x = torch.randn(2, 8, 19, 37, device=device).contiguous(memory_format=layout).requires_grad_()
    with ft.explain() as calls:
        y, expected = ft.interpolate(x, **keywords), F.interpolate(x, **keywords)
    assert [call.kernel != "pytorch" for call in calls] == [True] and y.is_contiguous(memory_format=layout)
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
    size = [torch.tensor(9), 5]
    assert torch.equal(ft.interpolate_backward(incoming, [1, 2, 4, 7], size, mode="bicubic"), given)


def test_an_outputs_strides_are_pytorchs(device):
    rng = random.Random(0)
    for _ in range(300 if device == "cpu" else 30):
        x, size = drawn_view(rng, device), (rng.choice([1, 4]), rng.choice([1, 3]))
        y, expected = ft.interpolate(x, size), F.interpolate(x, size)
        assert y.stride() == expected.stride() and torch.equal(y, expected), (x.shape, x.stride(), size)


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("factor", [0.7, np.float32(0.7), np.float64(0.7), np.int64(2), True])
def test_a_factor_of_any_type_gives_pytorchs_size(factor, recompute):
    x, keywords = torch.randn(1, 1, 10, 30), {"scale_factor": factor, "recompute_scale_factor": recompute}
    assert torch.equal(ft.interpolate(x, **keywords), F.interpolate(x, **keywords))


def listed_in_the_manual(x, y, mode, scale_factor=None, align_corners=None, antialias=False, **_):
    """The table under "PyTorch's CPU kernels" in docs/reference/operators.md, row by row."""
    if mode == "area":
        return False
    for n, m, factor in zip(x.shape[2:], y.shape[2:], scale_factor or [None] * (x.ndim - 2), strict=True):
        scale = 1 / factor if factor else n / m
        rounded = float(np.float32(scale))
        if factor and not align_corners and factor != 1 and m == n:
            return True
        if factor and mode == "nearest" and factor != 2 and m == 2 * n:
            return True
        if mode.startswith("nearest") and x.dtype == torch.float64:
            centres = np.arange(m) + (0.5 if mode == "nearest-exact" else 0)
            if (
                rounded != scale
                and np.isclose(scale * centres, np.round(scale * centres), 2**-22, 0)[1:].any()
            ):
                return True
        if mode == "nearest-exact" and any(0 < 1 - rounded * (o + 0.5) <= 2**-25 for o in range(m)):
            return True
    return antialias and y.shape[3] == 1 and y.shape[2] != x.shape[2]


@pytest.mark.parametrize(("axes", "count"), [(1, 700), (2, 1500), (3, 500)])
def test_differs_from_pytorchs_cpu_kernels_only_where_the_manual_says(axes, count):
    rng, differences = random.Random(0), 0
    for _ in range(count):
        shape = [
            1,
            rng.choice([1, 4]),
            *(rng.randint(1, rng.choice([6, 30, 130 if axes < 3 else 9])) for _ in range(axes)),
        ]
        x = torch.randn(shape, dtype=rng.choice([torch.float32, torch.float64]))
        x = x if rng.random() < 0.5 else x.movedim(1, -1).contiguous().movedim(-1, 1)
        keywords = drawn_keywords(rng, shape)
        ours, theirs = ft.interpolate(x.requires_grad_(), **keywords), F.interpolate(x, **keywords)
        incoming = torch.randn_like(theirs)
        gradients = [torch.autograd.grad(y, x, incoming)[0] for y in (ours, theirs)]
        if any((a - b).abs().max() > 2e-4 * max(1, b.abs().max()) for a, b in [(ours, theirs), gradients]):
            differences += 1
            assert listed_in_the_manual(x, ours, **keywords), (shape, x.dtype, keywords)
    assert differences > 10


@pytest.mark.parametrize(
    ("shape", "dtype", "keywords"),
    [
        ((2, 3, 9, 9), torch.uint8, {"size": 4}),
        ((2, 3, 9, 9), torch.float32, {"size": [torch.tensor(7), 5]}),
        ((1, 1, 1, (1 << 22) + 1), torch.float32, {"size": (1, 7)}),
    ],
)
def test_the_rest_goes_to_pytorch(device, shape, dtype, keywords):
    x = (torch.rand(shape, device=device) * 255).to(dtype)
    with ft.explain() as calls:
        assert torch.equal(ft.interpolate(x, **keywords), F.interpolate(x, **keywords))
    assert [(call.kernel, call.match) for call in calls] == [("pytorch", "not_covered")]


@pytest.mark.parametrize("keywords", REFUSED, ids=str)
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
    with pytest.raises(ValueError, match="mode='linear'"):
        ft.interpolate_backward(incoming, [1, 2, 4, 4], mode="linear")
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
