"""firtune.torch in a program: streams, graphs, threads, workers, and the way from a model to a table."""

import json
from concurrent.futures import ThreadPoolExecutor

import firtune.torch as ft
import pytest
import torch
from definitions import assert_near, defined
from firtune.torch import _launch
from programs import firtune as program

pytestmark = pytest.mark.usefixtures("seeded")


def step(x, f):
    y = ft.interpolate(ft.upsample2d(x, f), (23, 41), mode="bicubic")
    return torch.autograd.grad(y.square().sum(), x)[0]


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


def test_a_cuda_graph_captures_first_calls_in_both_directions(gpu):
    x, f = torch.randn(3, 5, 19, 21, device=gpu, requires_grad=True), torch.randn(7, device=gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gradient = step(x, f)
    _launch.planner.entries.clear()
    for _ in range(2):
        x.detach().normal_()
        f.normal_()
        graph.replay()
        assert torch.equal(gradient, step(x, f))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_runs_on_the_tensors_device():
    x, f = torch.randn(1, 2, 9, 9, device="cuda:1"), torch.randn(3, 3, device="cuda:1")
    assert_near(ft.upfirdn2d(x, f), defined(x, f))
    assert torch.cuda.current_device() == 0


def test_deterministic_mode_allows_a_bicubic_backward(device):
    x, f = torch.randn(2, 4, 30, 30, device=device, requires_grad=True), torch.randn(4, 4, device=device)
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.equal(step(x, f), step(x, f))
    finally:
        torch.use_deterministic_algorithms(False)


def test_threads_share_plans_while_old_ones_are_dropped(device, monkeypatch):
    monkeypatch.setattr(_launch, "_MOST_ENTRIES", 4)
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
for _ in range(3):
    y = ft.downsample2d(x, f)
    y.backward(torch.ones_like(y))
assert "torch._dynamo" not in sys.modules and not torch.cuda.is_initialized()

def in_worker(_):
    torch.set_num_threads(2)
    return ft.downsample2d(x.detach(), f).numpy()

loader = DataLoader(range(4), collate_fn=in_worker, num_workers=2, multiprocessing_context="fork")
assert [(one == y.detach().numpy()).all() for one in loader] == [True] * 4
print(*(plan.config for plan, _, _ in ft._launch.planner.entries.values()))
"""


def test_record_tune_and_run_from_the_table_also_in_forked_workers(python, tmp_path):
    record, table = tmp_path / "model.json", tmp_path / "table.json"
    python("-c", PROGRAM, FIRTUNE_RECORD=str(record))
    workloads = json.loads(record.read_text())["workloads"]
    assert sorted((one["up"], one["calls"]) for one in workloads) == [([1, 1], 3 + 4), ([2, 2], 3)]

    # A family that the default rule never takes shows that the table was used.
    program("tune", record, "-o", table, "--device=cpu", "--family=stock")
    tuned = json.loads(table.read_text())
    for entry in tuned["devices"][0]["entries"]:
        entry.update(family="stock", parameters={})
    table.write_text(json.dumps(tuned))
    assert python("-c", PROGRAM, FIRTUNE_TABLE=str(table)).stdout.split() == ["stock", "stock"]


def test_a_bad_table_is_an_exception(tmp_path, monkeypatch):
    (tmp_path / "table.json").write_text("{")
    monkeypatch.setenv("FIRTUNE_TABLE", str(tmp_path / "table.json"))
    monkeypatch.setattr(_launch, "planner", _launch._Planner())
    with pytest.raises(ValueError, match="table.json"):
        ft.interpolate(torch.zeros(1, 1, 2, 2), 4)
