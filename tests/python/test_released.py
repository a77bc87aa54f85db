"""Programs written for 0.1.0 still run, and the files that it wrote still open whole."""

import json
import re
import shutil
import statistics

import pytest
from manual import examples
from programs import BUILD, ROOT, firtune, succeed

RELEASE = ROOT / "tests/released/0.1.0"
EXAMPLES = "tests/released/0.1.0/examples.md"

CALLER = """
#include <iostream>
#include <vector>

int main() {
  const std::vector<float> x(4 * 3 * 64 * 64, 2), f(16, 1);
  std::vector<float> large(4 * 3 * 224 * 224), doubled(4 * 3 * 128 * 128);
  enlarge(x.data(), large.data(), firtune::Device::cpu(), nullptr);
  const firtune::Plan plan = plan_upsampling(firtune::Device::cpu());
  std::vector<std::byte> workspace(plan.workspace_bytes());
  upsample(plan, x.data(), f.data(), doubled.data(), workspace.data(), nullptr);
  std::cout << large.back() << ' ' << doubled[5 * 128 + 5] << ' ' << doubled.back();
}
"""

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(released C CXX)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
add_executable(app app.cpp)
add_executable(resize resize.c)
add_executable(upsample upsample.cpp)
set_target_properties(app PROPERTIES CXX_STANDARD 20)
set_target_properties(resize upsample PROPERTIES C_STANDARD 99 CXX_STANDARD 17)
target_link_libraries(resize PRIVATE firtune::selector)
target_link_libraries(upsample PRIVATE firtune::selector)
"""


def stored(name):
    return json.loads((RELEASE / name).read_text())


def test_the_c_and_cpp_programs_build_and_run(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT + "".join(examples(EXAMPLES, "cmake")))
    (tmp_path / "app.cpp").write_text("".join(examples(EXAMPLES, "cpp")) + CALLER)
    (tmp_path / "resize.c").write_text(*examples(EXAMPLES, "c"))
    for name in "upsample.cpp", "table.json":
        shutil.copy(RELEASE / name, tmp_path)
    prefix, built = tmp_path / "prefix", tmp_path / "build"
    succeed("cmake", "--install", BUILD, "--prefix", prefix)
    succeed("cmake", "-S", tmp_path, "-B", built, f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", built)

    assert succeed(built / "resize") == "2 3 4\n"
    printed = succeed(built / "app", cwd=tmp_path)
    assert [float(word) for word in printed.split()] == pytest.approx([2, 8, 2], rel=1e-4)
    assert "1024 by 1024, and 0.5 away from the edges" in succeed(built / "upsample", tmp_path / "table.json")


def test_the_readmes_model_runs(python):
    check = """
plain = x.detach().requires_grad_()
taps = torch.tensor([1, 3, 3, 1], device=x.device) / 4
weight = torch.outer(taps, taps).expand(3, 1, 4, 4)
torch.backends.cudnn.allow_tf32 = False
doubled = torch.nn.functional.conv_transpose2d(plain, weight, stride=2, padding=1, groups=3)
large = torch.ops.aten.upsample_bicubic2d(doubled, [224, 224], False)
large.sum().backward()
torch.testing.assert_close([y, z, x.grad], [doubled, large, plain.grad], rtol=1e-4, atol=1e-3)
torch.testing.assert_close(upfirdn2d(x, weight[0, 0], up=2, pad=(2, 1)), doubled, rtol=1e-4, atol=1e-4)
"""
    python("-c", "".join(examples(EXAMPLES, "python")[:2]) + check)


def test_patch_reaches_the_model(python, tmp_path):
    python("-c", examples(EXAMPLES, "python")[2], FIRTUNE_RECORD="seen.json")
    seen = json.loads((tmp_path / "seen.json").read_text())["workloads"]
    assert {one["op"] for one in seen} == {"interpolate", "interpolate_backward"}


def test_the_launcher_and_the_peer_run_beside_a_stylegan_checkout(python, tmp_path):
    launcher, peer = examples(EXAMPLES, "python")[3:5]
    (tmp_path / "torch_utils/ops").mkdir(parents=True)
    for name, text in {
        "torch_utils/ops/upfirdn2d.py": "def upfirdn2d(x, f, gain, **rest): return gain * x",
        "train.py": "from torch_utils.ops.upfirdn2d import upfirdn2d as f\ndef main(): print(f.__module__)",
        "launcher.py": launcher,
        "mine.py": peer,
        "w.json": '{"workloads": [{"op": "upfirdn2d", "shape": [1, 1, 8, 8], "gain": 3}]}',
    }.items():
        (tmp_path / name).write_text(text)
    assert python("launcher.py").stdout == "firtune.compat.stylegan3\n"
    python("-m", "firtune.peers", "w.json", "--device=cpu", "--peer=mine:extension", "-o", "peers.json")
    peers = json.loads((tmp_path / "peers.json").read_text())["peers"]
    assert [one["time_us"] > 0 for one in peers if one["peer"] == "mine:extension"] == [True]


def test_every_field_of_the_workloads_is_read(tmp_path):
    (tmp_path / "manual.json").write_text(*examples(EXAMPLES, "jsonc"))
    done = firtune("explain", RELEASE / "workloads.json", tmp_path / "manual.json", "--device=cpu", "--json")
    *recorded, blur, backward = json.loads(done.stdout)["workloads"]
    for read, written in zip(recorded, stored("workloads.json")["workloads"], strict=True):
        assert {"name": read["name"], "calls": written["calls"], **read["problem"]}.items() >= written.items()
    assert (blur["problem"]["dtype"], backward["problem"]["layout"]) == ("float16", "nhwc")


def test_every_entry_of_the_table_is_read(tmp_path):
    firtune("merge", RELEASE / "table.json", "-o", tmp_path / "copy.json")
    assert json.loads((tmp_path / "copy.json").read_text())["devices"] == stored("table.json")["devices"]


def test_the_table_still_chooses_the_kernels():
    words = [RELEASE / "workloads.json", "--table", RELEASE / "table.json", "--device=cpu"]
    done = firtune("explain", *words, "--json")
    assert done.stderr == ""
    entries = stored("table.json")["devices"][0]["entries"]
    for choice, entry in zip(json.loads(done.stdout)["workloads"], entries, strict=True):
        assert (choice["entry"]["name"], choice["family"]) == (entry["name"], entry["family"])
        assert choice["parameters"].items() >= entry["parameters"].items()
    assert "5 passed" in firtune("verify", *words).stdout


def test_the_journal_is_drawn_and_tuning_goes_on_in_it(tmp_path):
    journal = shutil.copy(RELEASE / "table.json.journal", tmp_path)
    old = (RELEASE / "table.json.journal").read_text()
    assert firtune("report", journal, "-o", tmp_path / "page.html").stderr == ""
    page = (tmp_path / "page.html").read_text()
    for line in map(json.loads, old.splitlines()):
        assert line["workload"] in page
        assert all(f"{name}={value}" in page for name, value in line.get("parameters", {}).items())

    words = [RELEASE / "workloads.json", "--only=*nearest*", "--family=nearest", "--device=cpu"]
    assert "skipped" not in firtune("tune", *words, "-o", tmp_path / "table.json").stderr
    assert (tmp_path / "table.json.journal").read_text().startswith(old)


def test_every_time_of_the_results_is_read(tmp_path):
    times = {}
    for row in stored("results.json")["benchmarks"]:
        if row["run_type"] == "iteration":
            times.setdefault(row["run_name"], []).append(row["real_time"])
    firtune("report", RELEASE / "results.json", "-o", tmp_path / "page.html")
    shown = [float(text) for text in re.findall(r">([0-9.]+)<", (tmp_path / "page.html").read_text())]
    assert len(times) == 7
    for series in times.values():
        assert pytest.approx(statistics.median(series), rel=0.01) in shown
