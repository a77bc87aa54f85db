"""The tutorials work as they are printed."""

import re
import shutil

import pytest
from manual import examples, shell
from programs import ROOT


def follow(reader, example, folder, change=lambda lines: lines):
    shutil.copytree(ROOT / "examples" / example, folder, dirs_exist_ok=True)
    return shell(change("".join(examples(f"docs/{reader}/tutorial.md", "sh"))), folder)


@pytest.mark.slow
def test_a_faster_model(tmp_path):
    printed = follow("models", "model", tmp_path)
    losses = [float(loss) for loss in re.findall(r"a loss of (\S+)", printed)]
    assert losses == pytest.approx(losses[:1] * 4, abs=1e-3)
    assert re.search(r"23  interpolate_backward on \w+, served", printed) and "Wrote 2 entries" in printed


@pytest.mark.slow
@pytest.mark.exclusive
def test_guarding_speed(tmp_path):
    printed = follow("ci", "downstream", tmp_path)
    assert "1 missing, 1 unused" in printed and re.search(r"decoder/up2 +slower", printed)
    assert printed.count("exit status 1\n") == 2 and "The first bad run is commit slow" in printed


@pytest.mark.exclusive
def test_writing_a_kernel(tmp_path, gpu):
    printed = follow("kernels", "families", tmp_path)
    assert re.search(r"FAILED.*user\.plain", printed) and "Runner-up: user.plain" in printed
    plain, tiled = (re.findall(rf"error \S+ +user\.{name}:(.*)", printed)[-1] for name in ("plain", "tiled"))
    assert "block_x=" in plain and "tile_w=" in tiled


def test_writing_a_kernel_as_far_as_it_goes_without_a_gpu(tmp_path):
    def without_a_gpu(lines):
        lines = re.sub(
            r"firtune (tune|verify) ([^|\n]*?)( -o \S+| --config \S+)",
            r"firtune explain \2 --why --arch sm_90",
            lines,
        )
        return lines.replace("--table table.json", "--arch sm_90")

    printed = follow("kernels", "families", tmp_path, without_a_gpu)
    assert re.search(r"Runner-up: user\.plain.*\n.*blocks of 256 threads\n +\d+ registers", printed)
    assert "  user.tiled\n" in printed
