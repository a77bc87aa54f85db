"""firtune.torch in a program: streams, graphs, threads, workers, and the way from a model to a table."""

import contextlib
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import firtune
import firtune.torch as ft
import pytest
import torch
import torch.nn.functional as F
from definitions import assert_near, defined
from firtune import _capi
from firtune.torch import _launch, _shortcuts
from programs import ROOT, write_json, write_workloads
from programs import firtune as program

pytestmark = pytest.mark.usefixtures("seeded")


def step(x, f):
    y = ft.interpolate(ft.upsample2d(x, f), (23, 41), mode="bicubic")
    return torch.autograd.grad(y.square().sum(), x)[0]


@pytest.mark.exclusive
def test_both_directions_run_on_the_current_stream_without_waiting(gpu):
    x, f = torch.zeros(2, 4, 17, 17, device=gpu, requires_grad=True), torch.randn(4, 4, device=gpu)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        x.detach().normal_()
        step(x, f)  # loads the kernels, and has the allocator keep their memory
        torch.cuda._sleep(1_000_000_000)
        x.detach().normal_()
        gradient = step(x, f)
        assert not stream.query()
    stream.synchronize()
    assert torch.equal(gradient, step(x, f))


def test_a_cuda_graph_captures_first_calls_in_both_directions(gpu, new_planner, no_shortcuts):
    x, f = torch.randn(3, 5, 19, 21, device=gpu, requires_grad=True), torch.randn(7, device=gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gradient = step(x, f)
    _launch.planner.entries.clear()
    no_shortcuts.clear()
    for _ in range(2):
        x.detach().normal_()
        f.normal_()
        graph.replay()
        assert torch.equal(gradient, step(x, f))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_runs_on_the_tensors_device(gpu):
    x, f = torch.randn(1, 2, 9, 9, device="cuda:1"), torch.randn(3, 3, device="cuda:1")
    assert_near(ft.upfirdn2d(x, f), defined(x, f))
    assert torch.cuda.current_device() == 0


@pytest.fixture
def deterministic():
    yield torch.use_deterministic_algorithms
    torch.use_deterministic_algorithms(False)


def write_table(path, device, problem, family, **parameters):
    """With one entry, for the device that the program finds."""
    workloads = write_workloads(path.with_name("workloads.json"), [problem])
    identity = json.loads(program("explain", workloads, f"--device={device}", "--json").stdout)["device"]
    entry = {"name": "mine", "problem": problem, "family": family, "parameters": parameters}
    entry |= {"fingerprint": "0" * 16}
    entry |= {"time_us": 1.0, "default_us": 9.0, "stock_us": 9.0, "floor_us": 1.0, "error": 0.5}
    devices = [identity | {"entries": [entry]}]
    return write_json(path, {"format": "firtune-table", "version": 1, "devices": devices})


BACKWARD = {"op": "interpolate_backward", "shape": [2, 4, 30, 30], "size": [77, 77], "mode": "bicubic"}


def test_deterministic_mode_passes_over_an_entry_with_atomics(
    gpu, tmp_path, monkeypatch, new_planner, deterministic
):
    parameters = {"block_x": 32, "block_y": 4, "loop_x": 1, "loop_major": 1}
    table = write_table(tmp_path / "table.json", "cuda:0", BACKWARD, "stock", **parameters)
    monkeypatch.setenv("FIRTUNE_TABLE", str(table))
    incoming = torch.randn(2, 4, 77, 77, device=gpu)
    with ft.explain() as calls:
        for enabled in False, True, False:
            deterministic(enabled)
            ft.interpolate_backward(incoming, BACKWARD["shape"], mode="bicubic")
    assert [call.kernel.startswith("stock") for call in calls] == [True, False, True]


def test_deterministic_mode_gets_a_plan_of_its_own(monkeypatch, new_planner, deterministic):
    allowed, plan = [], _capi.Selector.plan

    def watched(*arguments, **options):
        allowed.append(options["allow_nondeterministic"])
        return plan(*arguments, **options)

    monkeypatch.setattr(_capi.Selector, "plan", watched)
    for enabled in False, True, False, True:
        deterministic(enabled)
        ft.interpolate(torch.zeros(1, 1, 4, 4), 7)
    assert allowed == [True, False]


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("channels", [3, 16])
def test_deterministic_mode_keeps_pytorchs_type_and_strides_under_patch(gpu, deterministic, mode, channels):
    x = torch.randn(2, 5, 5, channels, device=gpu).half().permute(0, 3, 1, 2).requires_grad_()
    deterministic(True)
    for autocast in False, True:
        with torch.autocast("cuda", enabled=autocast):
            expected = F.interpolate(x, 9, mode=mode)
            with ft.patch(), ft.explain() as calls:
                y = F.interpolate(x, 9, mode=mode)
                y.sum().backward()
        torch.testing.assert_close(y, expected, atol=1e-2, rtol=0, check_stride=True)
        assert [call.kernel != "pytorch" for call in calls] == [True, True]


def test_explain_names_the_kernel_and_its_table_or_rule(tmp_path, monkeypatch, new_planner):
    table = write_table(tmp_path / "table.json", "cpu", BACKWARD, "stock")
    monkeypatch.setenv("FIRTUNE_TABLE", str(table))
    x = torch.randn(BACKWARD["shape"], requires_grad=True)
    with ft.explain() as calls:
        ft.interpolate(x, 77, mode="bicubic").backward(torch.ones(2, 4, 77, 77))
    ft.interpolate(x, 77)
    forward, backward = calls
    assert forward[:4] == ("interpolate", (2, 4, 30, 30), torch.float32, x.device)
    assert forward.kernel.startswith("rows:") and (forward.match, forward.table) == ("default", None)
    assert backward[:2] == ("interpolate_backward", (2, 4, 77, 77))
    assert backward[4:] == ("stock", "exact", str(table), False)


def test_the_profiler_shows_each_call_once_by_its_operators_name(device, any_size):
    x, f = torch.randn(2, 4, 9, 9, device=device, requires_grad=True), torch.randn(4, 4, device=device)
    with ft.patch(), torch.profiler.profile(record_shapes=True) as profile:
        step(x, f)
        F.interpolate(x.detach(), 5, mode="bicubic")
    events = [event for event in profile.events() if event.name.startswith("firtune::")]
    names = ["upfirdn2d", "interpolate", "interpolate_backward", "upfirdn2d", "interpolate"]
    assert [event.name for event in events] == [f"firtune::{name}" for name in names]
    assert events[0].input_shapes[:2] == [[2, 4, 9, 9], [4, 4]]
    assert device == "cpu" or all(event.kernels for event in events)


def test_the_version_is_the_projects():
    assert f"project(firtune VERSION {firtune.__version__} " in (ROOT / "CMakeLists.txt").read_text()
    assert not hasattr(firtune, "version")


@pytest.mark.exclusive
def test_an_output_that_does_not_fit_is_both_kinds_of_error(gpu):
    with pytest.raises(torch.cuda.OutOfMemoryError) as caught, ft.patch():
        F.interpolate(torch.zeros(1, 64, 2, 2, device=gpu), 1 << 16, mode="bilinear")
    assert isinstance(caught.value, MemoryError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is caught.type


@pytest.mark.exclusive
def test_a_plan_gets_memory_from_pytorchs_cache(gpu, new_planner):
    """The weights of a long row take tens of megabytes, which the library asks the driver for."""
    x, hoard = torch.ones(1, 1, 1, 1 << 21, device=gpu), []
    ft.interpolate(x[..., :9], (1, 20), mode="bicubic")
    room = x.new_empty(1 << 23)
    for size in 1 << 34, 1 << 30, 1 << 26, 1 << 21:
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            while True:
                hoard.append(x.new_empty(size, dtype=torch.uint8))
    try:
        del room
        with pytest.raises(torch.cuda.OutOfMemoryError, match="^firtune: ") as caught:
            ft.interpolate(x, (1, 1 << 22), mode="bicubic")
        assert isinstance(caught.value, MemoryError)
        hoard.clear()
        assert torch.cuda.mem_get_info()[0] < 1 << 26
        assert_near(ft.interpolate(x, (1, 1 << 22), mode="bicubic"), x.new_ones(1, 1, 1, 1 << 22))
    finally:
        hoard.clear()
        torch.cuda.empty_cache()


def test_threads_share_plans_while_old_ones_are_dropped(device, monkeypatch, no_shortcuts):
    monkeypatch.setattr(_shortcuts, "_MAX_SHORTCUTS", 4)
    monkeypatch.setattr(_launch, "_MAX_ENTRIES", 4)
    monkeypatch.setattr(_launch.planner, "entries", {})
    f = torch.randn(3, 3, device=device)
    inputs = [torch.randn(1, 2, 8, 8 + 4 * (i % 7), device=device) for i in range(100)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: ft.upfirdn2d(x, f), inputs))
    assert len(_launch.planner.entries) == 4
    for x, y in zip(inputs, results, strict=True):
        assert_near(y, defined(x, f))


PROGRAM = """
import sys
from torch.utils.data import DataLoader
import torch
import firtune.torch as ft

assert "libfirtune" not in open("/proc/self/maps").read()
x, f = torch.randn(2, 3, 32, 32, requires_grad=True), ft.setup_filter([1, 3, 3, 1])
with ft.patch(), ft.explain() as calls:
    for _ in range(3):
        y = ft.downsample2d(x, f)
        y.backward(torch.ones_like(y))
assert "torch._dynamo" not in sys.modules and not torch.cuda.is_initialized()

def in_worker(_):
    torch.set_num_threads(2)
    return ft.downsample2d(x.detach(), f).numpy()

loader = DataLoader(range(4), collate_fn=in_worker, num_workers=2, multiprocessing_context="fork")
assert [(one == y.detach().numpy()).all() for one in loader] == [True] * 4
print(*(call.kernel for call in calls[:2]))
"""


def test_record_tune_and_run_from_the_table_also_in_forked_workers(python, tmp_path):
    record, table = tmp_path / "model.json", tmp_path / "table.json"
    assert "firtune" not in python("-c", PROGRAM, FIRTUNE_RECORD=str(record)).stderr
    workloads = json.loads(record.read_text())["workloads"]
    assert sorted((one["up"], one["calls"]) for one in workloads) == [([1, 1], 3 + 4), ([2, 2], 3)]

    # A family that the default rule never takes shows that the table was used.
    program("tune", record, "-o", table, "--device=cpu", "--family=stock")
    tuned = json.loads(table.read_text())
    for entry in tuned["devices"][0]["entries"]:
        entry.update(family="stock", parameters={})
    table.write_text(json.dumps(tuned))
    assert python("-c", PROGRAM, FIRTUNE_TABLE=str(table)).stdout.split() == ["stock", "stock"]


SHARED_THREADS = """
import os, signal, torch
torch.set_num_threads(2)
x = torch.randn(4, 8, 128, 128).sin()  # starts OpenMP's threads, which a child lacks

def resize():
    import firtune.torch as ft
    before = len(os.listdir("/proc/self/task"))
    assert ft.interpolate(x, scale_factor=2).numpy()[..., ::2, ::2].tobytes() == x.numpy().tobytes()
    print(len(os.listdir("/proc/self/task")) - before, flush=True)

def in_child():
    if os.fork() == 0:
        signal.alarm(100)
        resize()
        os._exit(0)
    assert os.wait()[1] == 0

in_child(), resize(), in_child()
"""


def test_the_cpu_uses_pytorchs_threads_and_after_a_fork_its_own(python):
    assert python("-c", SHARED_THREADS).stdout.split() == ["1", "0", "1"]


IDLE = """
import multiprocessing, sys, torch, firtune.torch as ft
with ft.patch():
    torch.nn.functional.interpolate(torch.zeros(1, 1, 9), 4)
if sys.argv[1:]:
    fork = multiprocessing.get_context("fork")
    worker = fork.Process(target=ft.filter2d, args=(torch.ones(1, 1, 4, 4), None))
    worker.start()
    worker.join()
"""


def test_a_record_to_which_no_process_adds_warns_once(python, tmp_path):
    assert "firtune" not in python("-c", IDLE, "with a worker", FIRTUNE_RECORD="model.json").stderr
    assert (tmp_path / "model.json").exists()
    assert python("-c", IDLE, FIRTUNE_RECORD="model.json").stderr.count("nothing was recorded") == 1


def test_a_table_with_nothing_for_the_device_warns_once(monkeypatch, new_planner, capfd):
    monkeypatch.setenv("FIRTUNE_TABLE", str(ROOT / "tests/released/0.1.0/h100.json"))
    for size in 4, 5:
        ft.interpolate(torch.zeros(1, 1, 2, 2), size)
    assert capfd.readouterr().err.count("h100.json has nothing for") == 1


def test_a_bad_table_is_an_exception(tmp_path, monkeypatch, new_planner):
    (tmp_path / "table.json").write_text("{")
    monkeypatch.setenv("FIRTUNE_TABLE", str(tmp_path / "table.json"))
    with pytest.raises(ValueError, match="table.json"):
        ft.interpolate(torch.zeros(1, 1, 2, 2), 4)


def test_the_fused_operators_are_recorded_as_workloads_that_verify(python, tmp_path):
    script = """
import firtune.torch as ft, torch
x, f, b = torch.randn(2, 3, 12, 12, requires_grad=True), torch.rand(4), torch.rand(3, requires_grad=True)
y = ft.bias_act(ft.filtered_lrelu(x, f, None, b, 2, 2, 1, clamp=3), b, act="lrelu")
torch.autograd.grad(y.square().sum(), x, create_graph=True)[0].square().sum().backward()
ft.filtered_snake(x[0].transpose(0, 1), f, f, b, b).sum().backward()
"""
    python("-c", script, FIRTUNE_RECORD="model.json")
    recorded = {one["op"] for one in json.loads((tmp_path / "model.json").read_text())["workloads"]}
    forwards = "bias_act", "filtered_lrelu", "filtered_snake"
    assert recorded == {*forwards, *(f"{op}_backward" for op in forwards), "filtered_lrelu_tangent"}
    program("verify", tmp_path / "model.json", "--device=cpu")
