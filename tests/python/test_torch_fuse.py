"""firtune.torch.fuse."""

import copy
import pickle
import shutil

import firtune.torch as ft
import pytest
import torch
from programs import ROOT
from snake import Activation, Snake, vocoder
from torch import nn
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture(autouse=True)
def exact_convolutions(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def pair(device="cpu"):
    plain = vocoder().to(device)
    fused = copy.deepcopy(plain)
    assert ft.fuse(fused) == ["1", "3"]
    return plain, fused


def step(model, x):
    y = model(x)
    return y, *torch.autograd.grad(y.float().square().sum(), list(model.parameters()))


def assert_agree(found, expected):
    assert_close(found, expected, rtol=1e-3, atol=1e-3)


def calls_of(model, x):
    with ft.explain() as calls:
        model(x)
    return [call.operator for call in calls]


def test_a_fused_model_trains_like_the_original(device):
    plain, fused = pair(device)
    x = torch.randn(2, 2, 50, device=device)
    assert_agree(step(fused, x), step(plain, x))
    assert calls_of(fused, x) == ["filtered_snake"] * 2
    assert_agree(fused[1](signal=plain[0](x)), plain[:2](x))
    assert ft.fuse(fused) == []


def test_it_changes_no_tensor_hook_or_seed():
    model, seen = vocoder(), []
    model[1].register_forward_hook(lambda *_: seen.append("hook"))
    before, values = model.state_dict(keep_vars=True), copy.deepcopy(model.state_dict())
    seed = torch.get_rng_state()
    ft.fuse(model)
    assert torch.equal(torch.get_rng_state(), seed)
    assert [(k, id(v)) for k, v in model.state_dict(keep_vars=True).items()] == [
        (k, id(v)) for k, v in before.items()
    ]
    assert_close(model.state_dict(), values, rtol=0, atol=0)
    assert isinstance(model[1], Activation)

    model[3].act.register_forward_hook(lambda *_: seen.append("later hook"))
    assert calls_of(model, torch.randn(1, 2, 9)) == ["filtered_snake"]
    assert seen == ["hook", "later hook"]


def test_checkpoints_pickles_copies_and_moves(device):
    plain, fused = vocoder(), pair()[1]
    plain[1].downsample.filter.normal_(std=0.2)
    fused.load_state_dict(plain.state_dict())
    x = torch.randn(2, 2, 20, dtype=torch.float64, device=device)
    for model in pickle.loads(pickle.dumps(fused)), copy.deepcopy(fused), fused:
        assert_close(model.to(x)(x), plain.to(x)(x))
        assert calls_of(model, x) == ["filtered_snake"] * 2
    assert fused.bfloat16()(x.bfloat16()).dtype == torch.bfloat16


def test_a_model_on_the_meta_device():
    with torch.device("meta"):
        model = vocoder()
        assert ft.fuse(model) == ["1", "3"]
        assert model(torch.empty(2, 2, 20)).shape == (2, 3, 16)


def test_under_autocast_it_gives_the_originals_type(device):
    plain, fused = (model[1] for model in pair(device))
    for dtype in torch.float32, torch.bfloat16:
        x = torch.randn(2, 4, 30, dtype=dtype, device=device)
        with torch.autocast(x.device.type, torch.bfloat16):
            assert_close(step(fused, x)[0], plain(x), rtol=0.03, atol=0.03)


@pytest.mark.slow
@pytest.mark.skipif(torch.__version__ < "2.4", reason="torch.compile needs 2.4")
def test_it_compiles_whole_with_any_length(device, compiler):
    plain, fused = pair(device)
    compiled = torch.compile(fused, fullgraph=True, dynamic=True)
    for length in 50, 71:
        x = torch.randn(3, 2, length, device=device)
        assert_agree(step(compiled, x), step(plain, x))
    assert calls_of(compiled, x) == ["filtered_snake"] * 2


def test_a_training_step_in_a_cuda_graph(gpu):
    plain, fused = pair(gpu)
    x, graph = torch.randn(2, 2, 5000, device=gpu), torch.cuda.CUDAGraph()
    step(plain, x)  # starts cuDNN
    with torch.cuda.graph(graph):
        results = step(fused, x)
    x.normal_()
    graph.replay()
    assert_agree(results, step(plain, x))


RANK = """
import sys, torch, firtune.torch
from snake import vocoder

def train(rank):
    torch.distributed.init_process_group("gloo", init_method="file://" + sys.argv[1], rank=rank, world_size=2)
    torch.manual_seed(0)
    model, x = vocoder().double().to(sys.argv[2]), torch.randn(4, 2, 30).double().to(sys.argv[2])
    expected = torch.autograd.grad(model(x).square().mean(), list(model.parameters()))
    assert firtune.torch.fuse(model)
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    parallel(x[rank::2]).square().mean().backward()
    torch.testing.assert_close([one.grad for one in model.parameters()], expected)
    torch.distributed.destroy_process_group()

if __name__ == "__main__":
    torch.multiprocessing.spawn(train, nprocs=2)
"""


def test_two_ranks_under_ddp_give_the_whole_batchs_gradients(python, tmp_path, device):
    (tmp_path / "ranks.py").write_text(RANK)
    shutil.copy(ROOT / "tests/python/snake.py", tmp_path)
    python("ranks.py", tmp_path / "store", str(device))


class Swapped(Snake):
    def forward(self, u):
        return u + torch.sin(self.beta.exp()[:, None] * u) ** 2 / (self.alpha.exp()[:, None] + self.eps)


class OtherEps(Snake):
    def forward(self, u):
        return u + torch.sin(self.alpha.exp()[:, None] * u) ** 2 / (self.beta.exp()[:, None] + 1e-7)


class Streaming(Activation):
    def forward(self, signal, cache=None):
        return super().forward(signal)


def hooked():
    module = Activation(Snake(2))
    module.upsample.register_forward_pre_hook(lambda *_: pytest.fail("the hook ran"))
    return module


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (nn.ReLU, "does not have the children"),
        (lambda: Activation(nn.LeakyReLU()), "a LeakyReLU, has no tensor alpha"),
        (lambda: Activation(Snake(2), mode="constant"), "its result differs"),
        (lambda: Activation(Swapped(2)), "its result differs"),
        (lambda: Activation(OtherEps(2)), "its result differs"),
        (lambda: Activation(Snake(2), ratio=9), "ratio is 9"),
        (lambda: Streaming(Snake(2)), "takes more than the signal"),
        (hooked, "has a hook"),
    ],
)
def test_a_module_that_differs_is_left_alone_and_says_why(make, why):
    module = make()
    kind = type(module)
    assert ft.fuse(module) == []
    assert type(module) is kind
    assert why in ft.why_not_fused(module)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "make"),
    [
        (
            "transformers.models.qwen2_5_omni.modeling_qwen2_5_omni",
            lambda m: m.Qwen2_5OmniAntiAliasedActivation1d(m.Qwen2_5OmniSnakeBeta(3)),
        ),
        (
            "transformers.models.xcodec2.modeling_xcodec2",
            lambda m: m.Xcodec2AntiAliasedActivation1d(m.Xcodec2SnakeBeta(3)),
        ),
        (
            "transformers.models.neucodec.modeling_neucodec",
            lambda m: m.NeuCodecAntiAliasedActivation1d(m.NeuCodecSnakeBeta(3)),
        ),
        ("diffusers.pipelines.ltx2.vocoder", lambda m: m.AntiAliasAct1d("snakebeta", channels=3, eps=1e-6)),
        (
            "diffusers.pipelines.ltx2.vocoder",
            lambda m: m.AntiAliasAct1d("snake", channels=3, logscale=False, use_beta=False),
        ),
        ("diffusers.models.autoencoders.mmaudio_vocoder", lambda m: m.MMAudioActivation1d(3)),
        (
            "diffusers.models.autoencoders.autoencoder_kl_minimax_h3_audio",
            lambda m: m.MiniMaxH3AudioActivation1d(m.MiniMaxH3AudioSnakeBeta(3)),
        ),
        (
            "diffusers.models.autoencoders.autoencoder_kl_minimax_h3_audio",
            lambda m: m.MiniMaxH3AudioActivation1d(m.MiniMaxH3AudioSnake1d(3)),
        ),
    ],
)
def test_the_copies_in_transformers_and_diffusers(package, make):
    module = make(pytest.importorskip(package)).double()
    for parameter in module.parameters():
        nn.init.uniform_(parameter, 0.5, 1.5)
    x = torch.randn(2, 3, 21, dtype=torch.float64)
    expected = step(module, x)
    assert ft.why_not_fused(module) is None
    assert ft.fuse(module) == [""]
    assert_close(step(module, x), expected)
