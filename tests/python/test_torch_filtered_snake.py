"""firtune.torch.filtered_snake."""

import random

import firtune.torch as ft
import pytest
import torch
from firtune.torch._filtered_snake import FilteredSnake, FilteredSnakeBackward
from snake import by_definition, operands
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("seeded")


def with_gradients(function, inputs, dy, *fields):
    y = function(*inputs, *fields)
    return y, *torch.autograd.grad(y, inputs, dy)


def test_random_calls_give_the_definition_and_its_gradients(device):
    rng = random.Random(0)
    for _ in range(25):
        ratio = rng.choice([1, 2, 2, 3, 8])
        shape = rng.randint(1, 3), rng.randint(1, 5), rng.choice([1, 2, 3, 7, 64, 301])
        inputs = operands(shape, device, taps=(rng.randint(2 * ratio, 30), rng.randint(ratio, 30)))
        fields = ratio, rng.random() < 0.5, rng.choice([1e-9, 0.1])
        dy = torch.randn(shape[::-1], dtype=torch.float64, device=device).permute(2, 1, 0)
        expected = with_gradients(by_definition, inputs, dy, *fields)
        assert_close(with_gradients(ft.filtered_snake, inputs, dy, *fields), expected)
        assert_close(FilteredSnake(*fields).compose(inputs), expected[0])
        assert_close(FilteredSnakeBackward(*fields).compose((*inputs, dy)), (expected[1], *expected[4:]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("parameter_dtype", [torch.float32, torch.bfloat16])
def test_each_operand_keeps_its_type_and_the_bits_repeat(device, dtype, parameter_dtype):
    x, *rest = operands((3, 5, 4001), device, parameter_dtype)
    inputs = [x.detach().to(dtype).requires_grad_(), rest[0].detach(), rest[1].detach(), *rest[2:]]
    dy = torch.randn(x.shape, device=device).to(dtype)

    def results(function, given):
        y = function(*given)
        return y, *torch.autograd.grad(y, [given[0], *given[3:]], dy.to(y.dtype))

    found = results(ft.filtered_snake, inputs)
    assert [one.dtype for one in found] == [dtype, dtype, parameter_dtype, parameter_dtype]
    for one, exact in zip(found, results(by_definition, [one.double() for one in inputs]), strict=True):
        assert (one - exact).norm() <= (torch.finfo(one.dtype).eps + 1e-5) * exact.norm()
    assert_close(results(ft.filtered_snake, inputs), found, rtol=0, atol=0)


@pytest.mark.parametrize("length", [1, 2, 3, 7, 50, 1001])
@pytest.mark.slow
def test_it_is_the_activation_of_qwen_omni(length):
    qwen = pytest.importorskip("transformers.models.qwen2_5_omni.modeling_qwen2_5_omni")
    module = qwen.Qwen2_5OmniAntiAliasedActivation1d(qwen.Qwen2_5OmniSnakeBeta(3)).double()
    varied = [operands((2, 3, length))[0], module.act.alpha, module.act.beta]
    for parameter in varied[1:]:
        torch.nn.init.normal_(parameter)
    filters = module.upsample.filter.flatten(), module.downsample.filter.flatten()
    dy = torch.randn_like(varied[0])
    found, expected = ft.filtered_snake(varied[0], *filters, *varied[1:], logscale=True), module(varied[0])
    assert_close(found, expected, rtol=1e-12, atol=1e-12)
    gradients = [torch.autograd.grad(y, varied, dy) for y in (found, expected)]
    assert_close(*gradients, rtol=1e-11, atol=1e-11)


def test_only_the_inputs_are_saved():
    inputs, saved = operands((2, 3, 9)), []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x.data_ptr()) or x, lambda x: x):
        ft.filtered_snake(*inputs)
    assert saved == [one.data_ptr() for one in inputs]


def test_every_order_and_forward_mode(device):
    inputs = operands((2, 2, 5), device, taps=(5, 4))
    assert torch.autograd.gradcheck(ft.filtered_snake, inputs, check_forward_ad=True, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(
        ft.filtered_snake, inputs, check_fwd_over_rev=True, fast_mode=True, nondet_tol=1e-12
    )


def test_torch_func():
    x, f, g, a, b = (one.detach() for one in operands((4, 3, 6)))

    def transformed(function):
        def loss(x, a):
            return function(x[None], f, g, a, b).square().sum()

        by_sample = torch.func.vmap(torch.func.grad(loss, (0, 1)), (0, None))(x, a)
        by_alpha = torch.func.vmap(loss, (None, 0))(x[0], torch.stack([a, b]))
        return by_sample, by_alpha, torch.func.hessian(loss, 1)(x[0], a)

    assert_close(transformed(ft.filtered_snake), transformed(by_definition))


def test_any_strides_an_empty_batch_and_one_tensor_for_both(device):
    x, f, g, a, _ = operands((2, 6, 40), device, torch.float32)
    for view in x[:, ::2, 3:], x[:1, :3, :1].expand(2, 3, 9), x[:, :20, :3].transpose(1, 2), x[:0, :3]:
        both = []
        for function in ft.filtered_snake, by_definition:
            y = function(view, f.detach(), g.detach(), a[::2], a[::2])
            both.append((y, *torch.autograd.grad(y.sum(), [x, a], retain_graph=True)))
        assert both[0][0].is_contiguous()
        assert_close(*both, rtol=1e-4, atol=1e-4)


@pytest.mark.slow
@pytest.mark.skipif(torch.__version__ < "2.4", reason="needs torch.library.opcheck")
def test_the_registered_operators_pass_opcheck(device):
    inputs = operands((2, 3, 9), device, torch.float32)
    inputs[1:3] = [one.detach() for one in inputs[1:3]]
    torch.library.opcheck(torch.ops.firtune.filtered_snake.default, (*inputs, 2, True, 1e-9))
    gradient = torch.randn_like(inputs[0])
    plain = [one.detach() for one in inputs]
    torch.library.opcheck(torch.ops.firtune.filtered_snake_backward.default, (*plain, gradient, 2, True, 0.1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": torch.ones(3, 8)}, r"x has the shape \[3, 8\]; expected \[B, C, T\]"),
        ({"x": torch.ones(2, 3, 0)}, r"x has the shape \[2, 3, 0\]; expected .* T above 0"),
        ({"x": torch.ones(2, 3, 8, dtype=torch.int32)}, "input is torch.int32; expected float32"),
        ({"alpha": torch.ones(4)}, r"alpha has the shape \[4\]; expected \[3\]"),
        ({"beta": torch.ones(3, 1)}, r"beta has the shape \[3, 1\]; expected \[3\]"),
        ({"beta": torch.ones(3, device="meta")}, "beta is on meta; expected it on the input's cpu"),
        ({"beta": 1.0}, "beta is a float; expected a tensor"),
        ({"ratio": 8}, r"up_filter has the shape \[12\]; expected one axis of 16 to 128 taps"),
        ({"down_filter": torch.ones(1)}, r"down_filter has the shape \[1\]; expected one axis of 2 to"),
        ({"up_filter": torch.ones(1, 1, 12)}, r"up_filter has the shape \[1, 1, 12\]"),
        ({"ratio": 0}, "ratio is 0; expected an integer from 1 to 8"),
        ({"ratio": 2.5}, "ratio is 2.5 .* expected an integer"),
        ({"eps": -1.0}, "eps is -1; expected 0 or more"),
    ],
)
def test_bad_input_is_refused_by_name(change, message):
    names = "x", "up_filter", "down_filter", "alpha", "beta"
    with pytest.raises((ValueError, TypeError), match=message):
        ft.filtered_snake(**{**dict(zip(names, operands((2, 3, 8)), strict=True)), **change})
