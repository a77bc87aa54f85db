"""The wheel that scripts/wheel.sh builds."""

import json
import os
import shutil
import sysconfig
import zipfile
from pathlib import Path

import elf
import pytest
from environments import Environment
from manual import examples
from programs import FIRTUNE, ROOT, run, succeed

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "firtune-tools")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    folder = tmp_path_factory.mktemp("dist")
    succeed(ROOT / "scripts/wheel.sh", folder)
    (built,) = folder.iterdir()
    return built


@pytest.fixture
def installed(wheel, tmp_path):
    environment = Environment(tmp_path / "an environment")
    environment.pip("install", "--no-index", wheel)
    return environment


def nvrtc_of(environment, **variables):
    lines = environment.run("firtune", "info", **variables).splitlines()
    return next(line for line in lines if line.startswith("nvrtc"))


def test_it_serves_every_python_on_manylinux_2_28(wheel):
    version = succeed(FIRTUNE, "--version").split()[1]
    assert wheel.name == f"firtune-{version}-py3-none-manylinux_2_28_x86_64.whl"
    verdict = " ".join(succeed(TOOLS / "wheel/bin/auditwheel", "show", wheel).split())
    tag = verdict.split('consistent with the following platform tag: "manylinux_2_')[1]
    assert int(tag.split("_")[0]) <= 28


def test_it_is_typed_and_carries_the_licences(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert "firtune/py.typed" in names
    licensed = {name.split("/")[2] for name in names if ".dist-info/licenses/" in name}
    bundled = "benchmark cli11 eigen fmt highway json libstdc++ muparserx nvtx xxhash"
    assert licensed >= {"LICENSE", *bundled.split()}


def test_its_binaries_need_glibc_alone(installed):
    library = installed.packages / "firtune/lib/libfirtune.so.1"
    assert elf.exported(library) == elf.declared()
    for path in [library, installed.packages / "firtune/bin/firtune"]:
        assert elf.needed(path) == set()
        assert elf.search_path(path) == []
        assert b"pip-build-env" not in path.read_bytes()


def test_its_program_runs_on_glibc_2_28(installed):
    old = TOOLS / "manylinux/x86_64-conda-linux-gnu/sysroot/lib64"
    program = [old / "ld-2.28.so", "--library-path", old, installed.packages / "firtune/bin/firtune"]
    installed.run(*program, "verify", ROOT / "tests/data/known_answers.json", "--device", "cpu")


def test_the_command_passes_on_the_programs_status(installed):
    done = run("firtune", "explain", "no-such-suite", env=installed.variables())
    assert done.returncode == 2
    assert "starter" in done.stderr
    assert installed.run("python", "-m", "firtune", "--version") == succeed(FIRTUNE, "--version")


def test_with_the_extra_it_tunes_and_compiles_with_its_own_nvrtc(installed, wheel):
    installed.pip("install", f"{wheel}[nvrtc]")
    installed.check_tune()
    assert str(installed.packages / "nvidia") in nvrtc_of(installed)
    said = installed.run(
        "firtune", "precompile", "starter", "--only", "sg2/d-*", "--arch", "sm_80", "-o", "out"
    )
    assert "from NVRTC 12." in said
    assert "unusable" in nvrtc_of(installed, FIRTUNE_NVRTC="/nowhere")


def test_beside_pytorch_it_takes_its_nvrtc_and_the_operators_run(installed):
    installed.borrow_frameworks()
    assert sysconfig.get_path("platlib") in nvrtc_of(installed)
    installed.check_torch()
    said = installed.run("firtune", "check", "firtune.torch:upfirdn2d", "starter", "--only=sg2/g-blur-8-f32")
    assert "2 passed" in said


def test_the_tensorflow_op_is_built_by_its_command_and_never_by_import(installed):
    installed.borrow_frameworks()
    program = "import firtune.tensorflow as ft; print(ft.upsample_2d([[[[3.0]]]]).numpy().tolist())"
    for words, message in [
        (["-c", program], "-m firtune.build_tensorflow"),
        (["-m", "firtune.build_tensorflow"], "needs a C++17 compiler"),
    ]:
        done = run("python", *words, env=installed.variables())
        assert done.returncode == 1
        assert message in done.stderr
    installed.run(installed.folder / "bin/python", "-m", "firtune.build_tensorflow", PATH=os.environ["PATH"])
    assert installed.run("python", "-c", program) == "[[[[3.0, 3.0], [3.0, 3.0]]]]\n"


def test_cmake_finds_it_and_the_linker_too(installed, tmp_path):
    source = shutil.copytree(ROOT / "tests/package/consumer", tmp_path / "source")
    shutil.copy(ROOT / "examples/upsample.cpp", source)
    (source / "resize.c").write_text(*examples("docs/reference/c.md", "c"))
    prefix = installed.run("python", "-c", "import firtune; print(firtune.__path__[0])").strip()
    succeed("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", tmp_path)
    link = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfirtune"]
    succeed("gcc", source / "resize.c", f"-I{prefix}/include", *link, "-o", tmp_path / "by_hand")
    assert succeed(tmp_path / "from_c") == succeed(tmp_path / "by_hand") == "2 3 4\n"
    assert "1024 by 1024" in succeed(tmp_path / "from_cpp")


def test_the_downstream_example_gates_a_merge_and_keeps_a_history(wheel, tmp_path):
    repository = shutil.copytree(ROOT / "examples/downstream", tmp_path / "a repository")
    (repository / "vendor").mkdir()
    shutil.copy(wheel, repository / "vendor")

    def shell(line):
        return run(
            "bash",
            "-ec",
            f'git() {{ command git -c user.name=a -c user.email= "$@"; }}; {line}',
            cwd=repository,
        )

    bench = "ci/history.sh --device cpu --only 'decoder/*' --benchmark_repetitions=2"
    done = shell(f"""git init -b main; git add .; git commit -m one; git init --bare ../origin
        git remote add origin {tmp_path}/origin; {bench}
        build/new/firtune tune workloads.json --only 'decoder/*' --device cpu --family stock -o table.json""")
    assert done.returncode == 0, done.stderr
    table = json.loads((repository / "table.json").read_text())
    table["devices"][0]["entries"][0].update(family="stock", parameters={})
    (repository / "table.json").write_text(json.dumps(table))
    done = shell("""git switch -c slower; git add table.json; git commit -m two; git switch main
        git merge --no-ff -m merge slower; ci/gate.sh --device cpu --only 'decoder/*' --threshold 100%""")
    assert done.returncode == 1, done.stderr
    assert "**slower**" in (repository / "build/verdict.md").read_text()
    assert "in 2 runs" in shell(bench).stdout
    assert len(succeed("git", "-C", tmp_path / "origin", "ls-tree", "benchmarks").splitlines()) == 2
