"""firtune.torch.filtered_lrelu."""

import functools
import random

import firtune.torch as ft
import numpy as np
import pytest
import stylegan
import torch
from firtune.torch._filtered_lrelu import FilteredLrelu, FilteredLreluBackward, FilteredLreluTangent
from stylegan import LAYERS, with_gradients
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("seeded")

SMALL = {"up": 2, "down": 2, "padding": (3, 2, 1, 2), "clamp": 1.5}


def small_operands(device="cpu", dtype=torch.float64):
    return [stylegan.random(shape, device, dtype) for shape in ((2, 2, 3, 4), (4,), (2, 3), (2,))]


def layer(name, shape, device, dtype):
    up_shape, down_shape, fields = LAYERS[name]
    filters = stylegan.low_pass(up_shape, device), stylegan.low_pass(down_shape, device)
    inputs = [stylegan.random(shape, device, dtype), *filters, stylegan.random(shape[1:2], device, dtype)]
    return inputs, {**fields, "clamp": 256}


def test_random_calls_give_the_definition_and_its_gradients(device):
    rng = random.Random(0)
    for _ in range(30 if device == "cpu" else 6):
        shapes = [
            rng.choice([None, (rng.randint(1, 9),), (rng.randint(1, 5), rng.randint(1, 5))]) for _ in "ud"
        ]
        shape = rng.randint(1, 2), 3, rng.randint(17, 40), rng.randint(17, 70)
        inputs = [stylegan.random(one, device) for one in (shape, *shapes, rng.choice([None, (3,)]))]
        fields = {
            "up": rng.randint(1, 4),
            "down": rng.randint(1, 3),
            "padding": tuple(rng.randint(0, 6) * 2 // 3 - rng.randint(0, 1) * (i % 2) for i in range(4)),
            "gain": rng.choice([1.0, 2.5]),
            "slope": rng.choice([0.0, 0.2, 3.0]),
            "clamp": rng.choice([None, 2.0]),
            "flip_filter": rng.random() < 0.5,
        }
        expected = with_gradients(stylegan.filtered_lrelu, inputs, **fields)
        assert_close(with_gradients(ft.filtered_lrelu, inputs, **fields), expected)

        # Each operator's composed form reads the kernel's state, and the kernels read its state.
        x, fu, fd, b = inputs = tuple(one if one is None else one.detach() for one in inputs)
        op = FilteredLrelu(**fields, state=True)
        (y, composed_state), (_, state) = op.compose(inputs), op.registered()(*inputs, *op)
        assert_close(y, expected[0])
        backward = FilteredLreluBackward(*op[:5], op.flip_filter, shape[2:], True, True)
        assert_close(
            backward.compose((y, fu, fd, state)), backward.registered()(y, fu, fd, composed_state, *backward)
        )
        tangent = FilteredLreluTangent(*backward[:6])
        assert_close(
            tangent.compose((*inputs, state)), tangent.registered()(*inputs, composed_state, *tangent)
        )


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_layers_are_as_near_to_float64_as_the_unfused_form_and_the_bits_repeat(device, dtype, name):
    if device == "cpu" and torch.__version__ < "2.2":
        pytest.skip("PyTorch has no 16-bit convolution on the CPU")
    inputs, fields = layer(name, (2, 8, 38, 70), device, dtype)
    found = with_gradients(ft.filtered_lrelu, inputs, **fields)
    dy = torch.randn_like(found[0])
    found, again = (with_gradients(ft.filtered_lrelu, inputs, dy, **fields) for _ in range(2))
    assert_close(found, again, rtol=0, atol=0)
    exact = with_gradients(stylegan.filtered_lrelu, [one.double() for one in inputs], dy, **fields)
    unfused = with_gradients(stylegan.filtered_lrelu, inputs, dy, **fields)
    assert [one.dtype for one in found] == [dtype] * 3
    for ours, theirs, right in zip(found[:2], unfused, exact, strict=False):
        assert (ours - right).norm() <= 1.25 * (theirs - right).norm()
    assert_close(found[2].double(), found[1].double().sum((0, 2, 3)), rtol=0.01, atol=0.3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_sample_of_zero_takes_the_slope(device, dtype):
    inputs, fields = layer("separable", (1, 2, 20, 20), device, dtype)
    inputs[0], inputs[3] = (torch.zeros_like(inputs[i]).requires_grad_() for i in (0, 3))
    exact = with_gradients(stylegan.filtered_lrelu, [one.double() for one in inputs], **fields)
    assert_close(
        with_gradients(ft.filtered_lrelu, inputs, **fields)[1].double(), exact[1], rtol=0.01, atol=1e-3
    )


def test_an_overflow_between_passes_does_not_show(device):
    (x, fu, fd, b), fields = layer("separable", (1, 2, 20, 20), device, torch.float16)
    inputs = [torch.full_like(x, 60000), fu, fd / 4, torch.full_like(b, 60000)]
    fields["clamp"] = None
    exact = stylegan.filtered_lrelu(*[one.double() for one in inputs], **fields)
    assert_close(ft.filtered_lrelu(*inputs, **fields).double(), exact, rtol=0.01, atol=1)


def test_only_the_filters_and_two_bits_a_sample_are_saved():
    (inputs, fields), saved = layer("separable", (1, 2, 27, 27), "cpu", torch.float32), []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x) or x, lambda x: x):
        ft.filtered_lrelu(*inputs, **fields)
    assert [one.numel() * one.element_size() for one in saved] == [48, 48, 2 * 60 * 64 // 4]


def test_every_order_and_forward_mode(device):
    inputs, function = small_operands(device), functools.partial(ft.filtered_lrelu, **SMALL)
    options = {"fast_mode": True, "nondet_tol": 1e-12}
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **options)

    def first_order(*given):
        return torch.autograd.grad(function(*given).square().sum(), given, create_graph=True)

    assert torch.autograd.gradgradcheck(first_order, inputs, **options)


def test_higher_orders_run_on_the_kernels():
    x, fu, fd, b = small_operands()
    with ft.explain() as calls:
        loss = ft.filtered_lrelu(x, fu.detach(), fd.detach(), b, **SMALL).square().sum()
        torch.autograd.grad(loss, x, create_graph=True)[0].square().sum().backward()
    assert [call.operator.removeprefix("filtered_lrelu") for call in calls] == [
        "",
        "_backward",
        "_tangent",
        "_backward",
    ]


def test_torch_func():
    x, fu, fd, b = (one.detach() for one in small_operands())

    def transformed(function):
        def loss(x, b):
            return function(x[None], fu, fd, b, **SMALL).square().sum()

        by_sample = torch.func.vmap(torch.func.grad(loss, (0, 1)), (0, None))(x, b)
        of_all = torch.func.grad(lambda x: torch.func.vmap(loss, (0, None))(x, b).sum())(x)
        return by_sample, of_all, torch.func.hessian(loss, 1)(x[0], b)

    assert_close(transformed(ft.filtered_lrelu), transformed(stylegan.filtered_lrelu))


def test_any_strides_and_an_empty_batch(device):
    (x, fu, fd, b), fields = layer("separable", (2, 3, 20, 24), device, torch.float64)
    channels_last = x.contiguous(memory_format=torch.channels_last)
    for view in channels_last, x[:, :, 1:, ::2], x[:1, :, :1].expand(2, 3, 9, 24), x.transpose(2, 3), x[:0]:
        both = [
            with_gradients(one, [view, fu, fd, b], **fields)
            for one in (ft.filtered_lrelu, stylegan.filtered_lrelu)
        ]
        assert_close(*both)
    assert ft.filtered_lrelu(channels_last, fu, fd, b, **fields).is_contiguous(
        memory_format=torch.channels_last
    )


def test_numpys_numbers_pass():
    x, fu, fd, b = small_operands()
    given = ft.filtered_lrelu(
        x, fu, fd, b, np.int64(2), np.int32(2), [np.int64(3)] * 2, np.sqrt(2), np.float32(0.5)
    )
    assert_close(given, stylegan.filtered_lrelu(x, fu, fd, b, 2, 2, [3] * 4, slope=0.5))


@pytest.mark.slow
@pytest.mark.skipif(torch.__version__ < "2.4", reason="needs torch.compile")
def test_a_compiled_layer_trains_on_changing_sizes(device, compiler):
    def block(function, x, fu, fd, b):
        return function(x * 2, fu, fd, b, **SMALL) + 1

    compiled = torch.compile(functools.partial(block, ft.filtered_lrelu), fullgraph=True, dynamic=True)
    _, fu, fd, b = small_operands(device)
    for shape in (3, 2, 5, 9), (4, 2, 23, 6):
        inputs = [stylegan.random(shape, device), fu.detach(), fd.detach(), b]
        expected = with_gradients(functools.partial(block, stylegan.filtered_lrelu), inputs)
        assert_close(with_gradients(compiled, inputs), expected)
    with torch.no_grad():
        assert_close(compiled(*inputs), expected[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": torch.ones(3, 8)}, r"input has the shape \[3, 8\]; expected \[N, C, H, W\]"),
        ({"b": torch.ones(4)}, r"bias b has the shape \[4\]; expected \[2\]"),
        ({"b": torch.ones(2, device="meta")}, "bias is on meta; expected it on the input's cpu"),
        ({"fu": [1, 1]}, "fu is a list; expected a tensor"),
        ({"fd": torch.ones(1, 1, 2)}, r"fd has the shape \[1, 1, 2\]; expected \[h, w\] or \[n\]"),
        ({"up": 0}, "up is 0; expected an integer from 1 to 256"),
        ({"down": (2, 2)}, r"down is \(2, 2\); expected an integer"),
        ({"slope": -0.1}, "slope is -0.1; expected 0 or more"),
        ({"gain": 0}, "gain is 0.0; expected a number above 0"),
        ({"gain": float("nan")}, "gain is nan; expected a finite number"),
        ({"clamp": -1}, "clamp is -1; expected 0 or more"),
        ({"padding": -2}, r"padding is \(-2, -2, -2, -2\); expected one that leaves an output"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    given = dict(zip(("x", "fu", "fd", "b"), small_operands(), strict=True))
    with pytest.raises((ValueError, TypeError), match=message):
        ft.filtered_lrelu(**{**given, **SMALL, **change})
