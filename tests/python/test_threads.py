"""The selector library under ThreadSanitizer, in a build of its own."""

import json
import os
import platform

import pytest
from programs import BUILD, FIRTUNE, ROOT, run, succeed, write_workloads


@pytest.mark.slow
def test_the_selector_has_no_data_race(tmp_path):
    build = BUILD / "tsan"
    flags = ["-DFIRTUNE_CUDA=OFF", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-g1 -fsanitize=thread"]
    succeed("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *flags)
    succeed("cmake", "--build", build, "--target", "firtune_threads")
    workloads = write_workloads(
        tmp_path / "w.json", [{"op": "upfirdn2d", "shape": [1, 1, 32, 32], "gain": 2}]
    )
    succeed(FIRTUNE, "tune", workloads, "-o", tmp_path / "t.json", "--device", "cpu")

    record = tmp_path / "recorded.json"
    env = os.environ | {"FIRTUNE_TABLE": str(tmp_path / "t.json"), "FIRTUNE_RECORD": str(record)}
    # Older ThreadSanitizers cannot start under the address randomisation of newer kernels.
    done = run("setarch", platform.machine(), "-R", build / "bin" / "firtune_threads", 600, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert sum(one["calls"] for one in json.loads(record.read_text())["workloads"]) == 4 * 600
