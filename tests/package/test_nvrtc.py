"""Which copies of NVRTC the Python package names to the library."""

import os
import sys

import pytest
from firtune import _paths

PLACES = [
    "packages/nvidia/cu13/lib/libnvrtc.so.13",
    "packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "packages/torch/lib/libnvrtc-672ee683.so.12",
    "lib/libnvrtc.so.12",
]
DECOYS = ["packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2", "packages/torch/lib/libnvrtc-builtins.so.12"]


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    for name in PLACES + DECOYS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(sys, "path", ["", str(tmp_path / "absent.zip"), str(tmp_path / "packages")])
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("FIRTUNE_NVRTC", "")


def test_those_of_the_environment_and_then_the_usual_places(tmp_path):
    _paths.export_nvrtc()
    assert os.environ["FIRTUNE_NVRTC"].split(":") == [*(str(tmp_path / name) for name in PLACES), ""]


def test_the_users_choice_stays(monkeypatch):
    monkeypatch.setenv("FIRTUNE_NVRTC", "/mine")
    _paths.export_nvrtc()
    assert os.environ["FIRTUNE_NVRTC"] == "/mine"
