"""The drop-in modules: their arguments, and how each reads a padding."""

import copy
import importlib
import inspect
import pickle
import sys

import firtune.torch as ft
import pytest
import torch
from definitions import assert_near, defined
from firtune.compat import basicsr, diffusers, mmcv, mmcv1, rosinality, stylegan3

pytestmark = pytest.mark.usefixtures("seeded")

REST = "padding=0 flip_filter=False gain=1"
NATIVE = "input kernel up_x up_y down_x down_y pad_x0 pad_x1 pad_y0 pad_y1"
ACT = "dim=1 act='linear' alpha=None gain=None clamp=None"
LAYER = f"up=1 down=1 padding=0 gain={2**0.5} slope=0.2 clamp=None flip_filter=False"
LEAKY = f"negative_slope=0.2 scale={2**0.5}"
SIGNATURES = [
    (stylegan3.bias_act, f"x b=None {ACT} impl='cuda'"),
    (stylegan3.filtered_lrelu, f"x fu=None fd=None b=None {LAYER} impl='cuda'"),
    (mmcv.bias_act, f"input bias=None {ACT} use_custom_op=True"),
    (mmcv.filtered_lrelu, f"input filter_up=None filter_down=None bias=None {LAYER} use_custom_op=True"),
    *[(one, f"input bias=None {LEAKY}") for one in (mmcv.fused_bias_leakyrelu, basicsr.fused_leaky_relu)],
    (mmcv1.FusedBiasLeakyReLU, f"num_channels {LEAKY}"),
    (rosinality.FusedLeakyReLU, f"channel bias=True {LEAKY}"),
    (basicsr.FusedLeakyReLU, f"channel {LEAKY}"),
    (stylegan3.upfirdn2d, f"x f up=1 down=1 {REST} impl='cuda'"),
    (stylegan3.filter2d, f"x f {REST} impl='cuda'"),
    (stylegan3.upsample2d, f"x f up=2 {REST} impl='cuda'"),
    (stylegan3.downsample2d, f"x f down=2 {REST} impl='cuda'"),
    (stylegan3.setup_filter, "f device='cpu' normalize=True flip_filter=False gain=1 separable=None"),
    (mmcv.upfirdn2d, f"input filter up=1 down=1 {REST} use_custom_op=True"),
    (mmcv.filter2d, f"input filter {REST} use_custom_op=True"),
    (mmcv.upsample2d, f"input filter up=2 {REST} use_custom_op=True"),
    (mmcv.downsample2d, f"input filter down=2 {REST} use_custom_op=True"),
    *[(module.upfirdn2d, "input kernel up=1 down=1 pad=(0, 0)") for module in (rosinality, mmcv1, basicsr)],
    (rosinality.upfirdn2d_native, NATIVE),
    (basicsr.upfirdn2d_native, NATIVE),
    (diffusers.upfirdn2d_native, "tensor kernel up=1 down=1 pad=(0, 0)"),
    (diffusers.upsample_2d, "hidden_states kernel=None factor=2 gain=1"),
    (diffusers.downsample_2d, "hidden_states kernel=None factor=2 gain=1"),
]


@pytest.fixture
def x():
    return torch.randn(2, 3, 10, 12)


@pytest.mark.parametrize(("function", "expected"), SIGNATURES)
def test_names_order_and_defaults(function, expected):
    parameters = inspect.signature(function).parameters.values()
    assert " ".join(str(one.replace(annotation=one.empty)) for one in parameters) == expected


@pytest.mark.parametrize(
    ("function", "of_two", "of_four"),
    [
        (stylegan3.upfirdn2d, (1, 1, 2, 2), (1, 2, 3, 4)),
        (mmcv.upfirdn2d, (1, 1, 2, 2), (1, 2, 3, 4)),
        (rosinality.upfirdn2d, (1, 2, 1, 2), (1, 2, 3, 4)),
        (mmcv1.upfirdn2d, (1, 2, 1, 2), (1, 2, 3, 4)),
        (basicsr.upfirdn2d, (1, 2, 1, 2), (1, 2, 1, 2)),
        (diffusers.upfirdn2d_native, (1, 2, 1, 2), (1, 2, 1, 2)),
    ],
)
def test_the_same_call_pads_as_its_original_does(x, function, of_two, of_four):
    f = torch.randn(3, 4)
    assert_near(function(x, f, 2, 3, (1, 2)), defined(x, f, (2, 2), (3, 3), of_two))
    assert_near(function(x, f, 2, 3, (1, 2, 3, 4)), defined(x, f, (2, 2), (3, 3), of_four))


@pytest.mark.parametrize("module", [stylegan3, mmcv])
def test_the_helpers_pass_every_argument_on(x, module):
    f, rest = torch.randn(3, 4), [(1, 2), True, 3]
    for name, factors in ("upfirdn2d", [2, 3]), ("filter2d", []), ("upsample2d", [3]), ("downsample2d", [3]):
        assert torch.equal(*(getattr(one, name)(x, f, *factors, *rest) for one in (module, ft)))


def test_the_ten_argument_form(x):
    f = torch.randn(1, 4)
    y = rosinality.upfirdn2d_native(x, f, 2, 1, 1, 3, 1, 2, 3, 4)
    assert_near(y, defined(x, f, (2, 1), (1, 3), (1, 2, 3, 4)))


def test_the_helpers_of_diffusers(x):
    assert_near(diffusers.upsample_2d(x), torch.nn.functional.interpolate(x, scale_factor=2))
    assert_near(diffusers.downsample_2d(x), torch.nn.functional.avg_pool2d(x, 2))
    f = torch.tensor([1.0, 3, 3, 2, 1]) / 10
    y = diffusers.upsample_2d(x, (1, 3, 3, 2, 1), gain=3)
    assert_near(y, defined(x, f, up=(2, 2), padding=(3, 1, 3, 1), gain=12))
    y = diffusers.downsample_2d(x, (1, 3, 3, 2, 1), gain=3)
    assert_near(y, defined(x, f, down=(2, 2), padding=(2, 1, 2, 1), gain=3))


def test_what_the_originals_refuse(x):
    with pytest.raises(ValueError, match="impl is 'fast'"):
        stylegan3.upfirdn2d(x, None, impl="fast")
    for module in rosinality, basicsr:
        with pytest.raises(ValueError, match=r"pad is 1; expected \(before, after\)"):
            module.upfirdn2d(x, torch.ones(2, 2), pad=1)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Imports upfirdn2d in the ways that StyleGAN's files do."""
    ops = tmp_path / "torch_utils" / "ops"
    ops.mkdir(parents=True)
    (ops / "upfirdn2d.py").write_text("")
    (ops / "user.py").write_text(
        "from torch_utils.ops import upfirdn2d as absolute\n"
        "from . import upfirdn2d as relative\n"
        "from .upfirdn2d import _get_filter_size, _parse_padding\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    yield
    for name in [name for name in sys.modules if name.startswith("torch_utils")]:
        del sys.modules[name]


def test_install_serves_an_unedited_checkout(checkout):
    stylegan3.install()
    stylegan3.install()
    user = importlib.import_module("torch_utils.ops.user")
    assert user.absolute is user.relative is stylegan3
    assert user._parse_padding([1, 2]) == (1, 1, 2, 2)
    assert [user._get_filter_size(f) for f in (None, torch.ones(5), torch.ones(2, 3))] == [
        (1, 1),
        (5, 5),
        (3, 2),
    ]


@pytest.mark.parametrize(
    "module", [rosinality.FusedLeakyReLU, basicsr.FusedLeakyReLU, mmcv.FusedBiasLeakyReLU]
)
def test_the_leaky_relu_modules_load_a_bias_and_keep_their_slope(x, module):
    layer, bias = module(3, negative_slope=0.5, scale=3), torch.randn(3)
    layer.load_state_dict({"bias": bias})
    assert_near(layer(x), 3 * torch.nn.functional.leaky_relu(x + bias[:, None, None], 0.5))


@pytest.mark.parametrize("module", [stylegan3, mmcv])
def test_the_fused_operators_get_every_argument(x, module):
    layer = x, torch.randn(4), torch.randn(2, 3), torch.randn(3), 2, 3, (1, 2), 1.5, 0.3, 2.5, True
    assert torch.equal(module.filtered_lrelu(*layer), ft.filtered_lrelu(*layer))
    activation = x, torch.randn(10), 2, "lrelu", 0.3, 1.5, 2.5
    assert torch.equal(module.bias_act(*activation), ft.bias_act(*activation))


def test_the_networks_can_read_each_activations_defaults():
    leaky, tanh = stylegan3.activation_funcs["lrelu"], stylegan3.activation_funcs["tanh"]
    assert (leaky.def_gain, leaky["def_alpha"], tanh.def_gain) == (2**0.5, 0.2, 1)
    assert leaky.func(torch.tensor(-2.0), alpha=0.5) == -1


def test_install_serves_a_dotted_import(checkout):
    stylegan3.install()
    import torch_utils.ops.upfirdn2d
    from torch_utils.ops import bias_act, filtered_lrelu

    assert torch_utils.ops.upfirdn2d is bias_act is filtered_lrelu is stylegan3
    assert stylegan3.__spec__.name == "firtune.compat.stylegan3"


@pytest.mark.parametrize("function", [function for function, _ in SIGNATURES])
def test_a_model_that_holds_one_can_be_pickled_and_copied(function):
    layer = torch.nn.Identity()
    layer.function = function
    assert pickle.loads(pickle.dumps(layer)).function is copy.deepcopy(layer).function is function


def test_install_refuses_to_come_too_late(checkout):
    importlib.import_module("torch_utils.ops.upfirdn2d")
    with pytest.raises(RuntimeError, match="already imported"):
        stylegan3.install()
