"""firtune.torch.bias_act."""

import functools
import random

import firtune.torch as ft
import pytest
import stylegan
import torch
from firtune.torch._bias_act import BiasActBackward
from stylegan import with_gradients
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("seeded")


def test_random_calls_give_the_definition_and_its_gradients(device):
    rng = random.Random(0)
    for _ in range(150 if device == "cpu" else 20):
        rank = rng.randint(1, 6)
        shape, dim = [rng.randint(1, 5) for _ in range(rank)], rng.randrange(-rank, rank)
        x = stylegan.random(shape, device).permute(rng.sample(range(rank), rank))
        inputs = [x, stylegan.random(rng.choice([None, x.shape[dim]]), device)]
        fields = {
            "dim": dim,
            "act": rng.choice(["linear", "relu", "lrelu", "lrelu"]),
            "alpha": rng.choice([None, 0, -0.5, 2]),
            "gain": rng.choice([None, -2, 0, 0.1]),
            "clamp": rng.choice([None, 0.75]),
        }
        assert_close(*(with_gradients(one, inputs, **fields) for one in (ft.bias_act, stylegan.bias_act)))


@pytest.mark.parametrize("act", ["lrelu", *stylegan.ACTIVATIONS])
def test_each_activation_has_its_defaults_and_every_order(device, act):
    inputs = [stylegan.random((2, 3, 4), device), stylegan.random(3, device)]
    assert_close(ft.bias_act(*inputs, act=act), stylegan.bias_act(*inputs, act=act))
    function = functools.partial(ft.bias_act, act=act, clamp=1.1)
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("saved_output", [False, True])
@pytest.mark.parametrize("act", ["relu", "lrelu"])
def test_the_composed_backward_is_the_kernels(act, saved_output):
    dy, b, saved = (torch.randn(shape) for shape in ((2, 3, 9), 3, (2, 3, 9)))
    op = BiasActBackward(1, act, 0.2, -2.0, 1.0, True, saved_output, True)
    inputs = dy, None if saved_output else b, saved
    assert_close(op.compose(inputs), op.registered()(*inputs, *op))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_types_and_layouts_are_kept_and_the_bits_repeat(device, dtype, memory_format):
    x = stylegan.random((3, 24, 40, 33), device, dtype).contiguous(memory_format=memory_format)
    inputs, dy = [x, stylegan.random(24, device, torch.float32)], torch.randn_like(x)
    found, again = (with_gradients(ft.bias_act, inputs, dy, act="lrelu") for _ in range(2))
    assert_close(found, again, rtol=0, atol=0)
    assert [one.dtype for one in found] == [dtype, dtype, torch.float32]
    assert found[0].stride() == found[1].stride() == x.stride()
    exact = with_gradients(stylegan.bias_act, [one.double() for one in inputs], dy, act="lrelu")
    for one, right in zip(found, exact, strict=True):
        assert (one - right).norm() <= (torch.finfo(one.dtype).eps + 1e-5) * right.norm()


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"act": "relu", "gain": 1}, [0, 0, 0, 1, 1]),
        ({"act": "lrelu", "alpha": 0.25, "gain": -1, "clamp": 4}, [0, -0.25, -0.25, -1, 0]),
        ({"act": "lrelu", "alpha": -0.25, "gain": 1}, [-0.25, -0.25, -0.25, 1, 1]),
        (
            {"act": "lrelu", "alpha": 0.25, "gain": 2**-10},
            [2**-12] * 3 + [2**-10] * 2,
        ),  # an output underflows
        ({"act": "linear", "clamp": 4}, [0, 1, 1, 1, 0]),
    ],
)
def test_the_slopes_at_zero_and_beyond_the_clamp(device, fields, expected):
    x = torch.tensor([-20, -1, 0, 2**-20, 5], dtype=torch.float16, device=device, requires_grad=True)
    assert with_gradients(ft.bias_act, [x], torch.ones_like(x), **fields)[1].tolist() == expected


def test_a_leaky_relu_keeps_its_output_and_a_plain_bias_nothing():
    inputs, saved = [stylegan.random((2, 3)), stylegan.random(3)], []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x.data_ptr()) or x, lambda x: x):
        ft.bias_act(*inputs, gain=2)
        y = ft.bias_act(*inputs, act="lrelu")
    assert saved == [y.data_ptr()]


def test_no_elements_and_no_axes():
    for shape, b in ((0, 3), stylegan.random(3)), ((2, 3, 0), stylegan.random(3)), ((), None):
        inputs = [stylegan.random(shape), b]
        assert_close(*(with_gradients(one, inputs, act="lrelu") for one in (ft.bias_act, stylegan.bias_act)))


@pytest.mark.parametrize("dim", [0, 1, -2])
def test_torch_func(dim):
    x, b = torch.randn(4, 3, 3), torch.randn(3)

    def transformed(function):
        def loss(x, b):
            return function(x, b, dim, "lrelu", clamp=1).pow(3).sum()

        return torch.func.vmap(torch.func.grad(loss, (0, 1)), (0, None))(x, b), torch.func.hessian(loss, 1)(
            x[0], b
        )

    assert_close(transformed(ft.bias_act), transformed(stylegan.bias_act))


@pytest.mark.slow
@pytest.mark.skipif(torch.__version__ < "2.4", reason="needs torch.compile")
def test_a_compiled_layer_trains_on_changing_sizes(device, compiler):
    def block(function, x, b):
        return function(function(x * 2, b, act="lrelu", clamp=2), act="relu", gain=0.1) + 1

    compiled = torch.compile(functools.partial(block, ft.bias_act), fullgraph=True, dynamic=True)
    for shape in (3, 2, 5), (4, 2, 23):
        inputs = [stylegan.random(shape, device), stylegan.random(2, device)]
        assert_close(
            with_gradients(compiled, inputs),
            with_gradients(functools.partial(block, stylegan.bias_act), inputs),
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"act": "gelu"}, "act is 'gelu'; expected one of linear, relu, lrelu, tanh"),
        ({"b": torch.ones(4)}, r"bias b has the shape \[4\]; expected \[3\]"),
        ({"b": torch.ones(1), "act": "tanh"}, r"bias b has the shape \[1\]; expected \[3\]"),
        ({"b": 1.0}, "bias b is a float; expected a tensor"),
        ({"dim": 2}, r"dim is 2; expected an axis of the shape \[2, 3\]"),
        ({"gain": "2"}, "gain is '2'; expected a number"),
        ({"clamp": -1}, "clamp is -1; expected 0 or more"),
        ({"x": torch.ones(2, 3, dtype=torch.int32)}, "input is torch.int32; expected float32"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ft.bias_act(**{"x": torch.ones(2, 3), "b": torch.ones(3), **change})
