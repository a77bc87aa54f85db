"""A repeated call takes a shortcut, and no call takes that of another."""

import contextlib
import ctypes
import functools
import itertools
import sys

import firtune.torch as ft
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from firtune.torch import _interpolate, _launch, _patch, _shortcuts
from firtune.torch._shortcuts import Launch, key_of, runner
from torch.autograd import forward_ad
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

pytestmark = [
    pytest.mark.skipif(torch.__version__ < "2.10", reason="needs PyTorch's stable ABI"),
    pytest.mark.usefixtures("seeded", "no_shortcuts"),
]

CALLS = {
    "upfirdn2d": lambda x, f, b: ft.upsample2d(x, f),
    "interpolate": lambda x, f, b: ft.interpolate(x, [9, 14], mode="bicubic"),
    "interpolate_backward": lambda x, f, b: ft.interpolate_backward(x, (2, 3, 9, 14), mode="bicubic"),
    "bias_act": lambda x, f, b: ft.bias_act(x, b, act="lrelu"),
    "filtered_lrelu": lambda x, f, b: ft.filtered_lrelu(x, f, None, b, 2, 2, [1, 2]),
    "filtered_snake": lambda x, f, b: ft.filtered_snake(x.flatten(2), f, f, b, b),
}


def operands(device):
    return [torch.rand(shape, device=device) + 0.5 for shape in ((2, 3, 6, 8), 4, 3)]


def step(call, x, f, b):
    y = call(x, f, b)
    trained = [one for one in (x, b) if one.requires_grad]
    return y, *(torch.autograd.grad(y.square().sum(), trained, allow_unused=True) if trained else ())


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_a_repeated_call_gives_the_same_bits_without_the_general_path(device, monkeypatch, name, training):
    first, second = operands(device), operands(device)
    for x, _, b in first, second:
        x.requires_grad_(training), b.requires_grad_(training)
    expected = step(CALLS[name], *second)
    _shortcuts.shortcuts.clear()
    step(CALLS[name], *first)
    monkeypatch.setattr(_launch, "_run", None)
    torch.testing.assert_close(step(CALLS[name], *second), expected, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"input_shape": (2, 3, 13, 17)},
        {"scale_factor": 0.52},
        {"mode": "bicubic"},
        {"align_corners": True},
        {"recompute_scale_factor": True},
        {"antialias": True},
    ],
    ids=str,
)
def test_a_repeated_backward_parses_nothing_and_keeps_to_its_own_arguments(device, monkeypatch, change):
    dy = operands(device)[0]
    usual = {"input_shape": (2, 3, 12, 17), "scale_factor": 0.5, "mode": "bilinear"}
    expected = ft.interpolate_backward(dy, **usual | change)
    _shortcuts.shortcuts.clear()
    assert torch.equal(ft.interpolate_backward(dy, **usual), expected) == (not change)
    assert torch.equal(ft.interpolate_backward(dy, **usual | change), expected)
    monkeypatch.setattr(_interpolate, "parse_arguments", None)
    assert torch.equal(ft.interpolate_backward(dy, **usual | change), expected)


def lazy_clone(x):
    return torch._lazy_clone(x.clone())


OTHER_TENSORS = {
    "negated": torch._neg_view,
    "zeros": lambda x: torch._efficientzerotensor(x.shape, device=x.device),
    "misaligned": lambda x: torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape),
    "channels last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "expanded": lambda x: x[:1].expand(x.shape),
    "float64": torch.Tensor.double,
    "shorter": lambda x: x[..., :7],
    "trained": lambda x: x.clone().requires_grad_(),
    "lazy clone": lazy_clone,
}


@pytest.mark.parametrize("kind", OTHER_TENSORS)
def test_another_kind_of_tensor_gets_its_own_result(device, kind):
    x, f, _ = operands(device)
    other = OTHER_TENSORS[kind](x)
    expected = ft.upsample2d(other, f)
    _shortcuts.shortcuts.clear()
    ft.upsample2d(x, f)
    y = ft.upsample2d(other, f)
    torch.testing.assert_close(y, expected, rtol=0, atol=0, check_stride=True)
    assert y.requires_grad == other.requires_grad
    assert torch._C._is_cow_tensor(other) == (kind == "lazy clone")
    assert key_of((other,)) != key_of((x,))


@pytest.mark.filterwarnings("ignore")
def test_a_tensor_that_the_library_cannot_read_has_no_key_and_logs_nothing(capfd):
    x = torch.eye(3)
    others = [x.to_sparse(), x.to_sparse_csr(), x.to_mkldnn(), torch.nested.nested_tensor([x, x]), x.numpy()]
    others += [x.as_subclass(type("Marked", (torch.Tensor,), {}))]
    capfd.readouterr()
    assert {key((one,)) for one in others for key in (key_of, _shortcuts.route_key_of)} == {None}
    assert key_of((torch._add_batch_dim(x, 0, 1),)) is None
    assert not hasattr(x, "has_names") or key_of((x.rename("a", "b"),)) is None
    assert key_of((x.to("meta"),)) != key_of((x,))
    assert capfd.readouterr().err == ""


def test_a_number_in_a_tensor_is_read_at_every_call():
    x, gain = torch.ones(1, 1, 2, 2), torch.tensor(1.0)
    for value in 2, 3, 4:
        assert ft.upfirdn2d(x, None, gain=gain.fill_(value)).mean() == value


def test_only_equal_arguments_share_a_key():
    atoms = [None, True, False, 0, 1, 0.0, -0.0, 1.0, "", "n", "é", (), [], torch.Size([1])]
    values = atoms + [(a, b) for a, b in itertools.product(atoms, repeat=2)] + [(a,) for a in atoms]
    calls = [(one,) for one in values] + list(itertools.product(atoms, repeat=2))
    assert len({key_of((), *call) for call in calls} - {None}) == len(calls)
    assert key_of((), [1, "n" * 9]) == key_of((), [1, "".join(["n"] * 9)])
    endless = []
    endless.append(endless)
    assert {key_of((), one) for one in (1 << 64, np.int64(1), "\ud800", "x" * 5000, endless, {})} == {None}


class Watching:
    seen = 0

    def watch(self, function, types, arguments=(), keywords=None):
        self.seen += "upfirdn2d" in str(function)
        return function(*arguments, **keywords or {})


class DispatchMode(Watching, TorchDispatchMode):
    __torch_dispatch__ = Watching.watch


class FunctionMode(Watching, TorchFunctionMode):
    __torch_function__ = Watching.watch


def test_whatever_watches_calls_sees_a_repeated_one():
    x, f, _ = operands("cpu")
    ft.upsample2d(x, f)
    for mode in DispatchMode(), FunctionMode():
        with mode:
            ft.upsample2d(x, f)
        assert mode.seen == 1
    with ft.explain() as calls:
        ft.upsample2d(x, f)
    with torch.profiler.profile() as profile:
        ft.upsample2d(x, f)
    assert len(calls) == 1 and "firtune::upfirdn2d" in [event.name for event in profile.events()]
    with ft.strict(), pytest.raises(ft.NotCheckedError):
        ft.upsample2d(x, f)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="needs torch.jit.trace")
def test_a_trace_records_a_repeated_call():
    x, f, _ = operands("cpu")
    y = ft.upfirdn2d(x, f)
    assert torch.equal(torch.jit.trace(lambda x: ft.upfirdn2d(x, f), x, check_trace=False)(-x), -y)
    for keywords in {}, {"recompute_scale_factor": True}, {"mode": "area"}:
        resize = functools.partial(F.interpolate, scale_factor=2.0, **keywords)
        with ft.patch():
            resize(x)
            traced = torch.jit.trace(lambda x, resize=resize: resize(x), x, check_trace=False)
        assert traced(x[:, :, :5]).shape == (2, 3, 10, 16)


def test_a_transform_takes_a_repeated_call_on_tensors_from_outside_it():
    x, f, _ = operands("cpu")
    y = ft.upfirdn2d(x.requires_grad_(), f)
    assert torch.func.grad(lambda scale: scale * ft.upfirdn2d(x, f).sum())(torch.ones(())) == y.sum()


def test_the_thread_count_is_part_of_the_key():
    before, threads = key_of(()), torch.get_num_threads()
    torch.set_num_threads(threads + 1)
    after = key_of(())
    torch.set_num_threads(threads)
    assert before == key_of(()) != after


def test_a_repeated_call_follows_autograds_modes():
    x, f, _ = operands("cpu")
    y = ft.upsample2d(x, f)
    with forward_ad.dual_level():
        assert torch.equal(forward_ad.unpack_dual(ft.upsample2d(forward_ad.make_dual(x, x), f)).tangent, y)
    x.requires_grad_()
    for enabled in False, True, False, True:
        with torch.set_grad_enabled(enabled):
            assert ft.upsample2d(x, f).requires_grad == enabled


def test_a_repeated_resize_follows_autocast(device):
    x = torch.randn(1, 2, 4, 4, device=device).bfloat16()
    for kind in [None, "cpu", x.device.type] * 2:
        with torch.autocast(kind, torch.bfloat16) if kind else contextlib.nullcontext():
            assert ft.interpolate(x, 7, mode="bicubic").dtype == F.interpolate(x, 7, mode="bicubic").dtype


def test_a_call_that_pytorch_keeps_is_routed_once(device, monkeypatch):
    x = torch.randn(1, 2, 4, 4, device=device)
    expected = F.interpolate(-x, 8)
    with ft.patch():
        F.interpolate(x, 8)
        with ft.explain() as calls:
            F.interpolate(x, 8)
        with pytest.raises(TypeError):
            F.interpolate(x, 8.0)
        monkeypatch.setitem(vars(F), "_firtune_interpolate", None)
        assert torch.equal(F.interpolate(-x, 8), expected)
    assert [call.kernel for call in calls] == ["pytorch"]


def test_ever_new_sizes_leave_a_bounded_number(monkeypatch):
    monkeypatch.setattr(_shortcuts, "_MAX_SHORTCUTS", 6)
    with ft.patch():
        for size in range(20, 30):
            ft.interpolate(torch.zeros(1, 1, 4, 4), size), F.interpolate(torch.zeros(1, 1, 4, 4), size)
    assert len(_shortcuts.shortcuts) == len(_patch._kept) == 6


RunOperands = ctypes.CFUNCTYPE(
    ctypes.c_int,
    ctypes.c_void_p,
    ctypes.POINTER(ctypes.c_void_p),
    ctypes.c_size_t,
    ctypes.c_void_p,
    ctypes.c_void_p,
)


def launch_of(run_operands, allocate):
    """As on a GPU, with a workspace and a stream. Any object is a tensor here, and its address is its id."""
    function = RunOperands(run_operands)
    address = ctypes.cast(function, ctypes.c_void_p).value
    return runner(
        Launch(address, 7, id, allocate, lambda: RunOperands, lambda: 1 << 63, lambda *call: call, function)
    )


def test_the_library_gets_each_address_and_nothing_is_leaked():
    x, y, seen = object(), object(), []

    def run_operands(plan, addresses, count, workspace, stream):
        seen.append((plan, addresses[:count], workspace, stream))
        return 0

    run = launch_of(run_operands, lambda: (None, y))
    before = [sys.getrefcount(one) for one in (x, y, RunOperands)]
    assert run("op", (x, None)) == (None, y)
    assert [sys.getrefcount(one) for one in (x, y, RunOperands)] == before
    assert seen == [(7, [id(x), None, None, id(y)], id(RunOperands), 1 << 63)]


def test_a_failure_goes_to_the_general_path_but_an_interrupt_does_not():
    def raising(error):
        def allocate():
            raise error

        return allocate

    assert launch_of(lambda *_: 3, object)("op", ()) == ("op", ())
    assert launch_of(lambda *_: 0, raising(MemoryError))("op", ()) == ("op", ())
    with pytest.raises(KeyboardInterrupt):
        launch_of(lambda *_: 0, raising(KeyboardInterrupt))("op", ())
