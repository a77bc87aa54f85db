"""`pip install` from a git URL, with the system's compiler and libraries."""

import os
import re
import shutil

from environments import Environment
from programs import BUILD, ROOT, succeed


def commit_working_tree(repository):
    """Uncommitted changes too."""
    succeed("git", "init", repository)
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={ROOT}"]
    succeed(*git, "add", "--all")
    succeed(*git, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Snapshot")


def as_in_the_build():
    """With the build's compiler and flags, and its place in the tree, ccache has most objects already."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    names = "CMAKE_CXX_COMPILER|CMAKE_CXX_COMPILER_LAUNCHER|FIRTUNE_WERROR"
    settings = re.findall(rf"^({names}):\w+=(.*)$", cache, re.MULTILINE)
    defines = [f"--config-settings=cmake.define.{name}={value}" for name, value in settings]
    return [*defines, "--config-settings=build-dir=build"]


def test_it_installs_and_outlives_the_repository(tmp_path):
    repository, scratch = tmp_path / "repository", tmp_path / "scratch"
    commit_working_tree(repository)
    scratch.mkdir()
    environment = Environment(tmp_path / "environment")
    # As a PyTorch for CUDA 11 leaves it. The build must take its own.
    stale = environment.packages / "nvidia/cuda_runtime/include/cuda.h"
    stale.parent.mkdir(parents=True)
    stale.write_text("#error too old\n")
    environment.pip(
        "install",
        *as_in_the_build(),
        f"git+{repository.as_uri()}",
        TMPDIR=str(scratch),
        CCACHE_BASEDIR=str(scratch),
        CMAKE_BUILD_PARALLEL_LEVEL=str(len(os.sched_getaffinity(0))),
    )
    shutil.rmtree(repository)
    environment.borrow_frameworks()
    environment.check_tune()
    environment.check_torch()
    assert "unusable" not in environment.run("firtune", "info")
