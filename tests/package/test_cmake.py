"""`cmake --install`, and projects that use the result."""

import math
import shutil

import elf
import pytest
from manual import examples
from programs import BUILD, ROOT, run, succeed

CALLS_THE_MANUAL = """
#include <iostream>
#include <vector>

int main() {
  const std::vector<float> x(4 * 3 * 64 * 64, 2), f(16, 1);
  std::vector<float> y(4 * 3 * 224 * 224);
  enlarge(x.data(), y.data(), firtune::Device::cpu(), nullptr);
  std::cout << y.back() << ' ';
  const firtune::Plan plan = plan_upsampling(firtune::Device::cpu());
  std::vector<std::byte> workspace(plan.workspace_bytes());
  upsample(plan, x.data(), f.data(), y.data(), workspace.data(), nullptr);
  std::cout << y[5 * 128 + 5] << ' ';
  const std::vector<float> mean(12, 1.0F / 12), zeros(24);
  activate(x.data(), mean.data(), mean.data(), zeros.data(), zeros.data(), y.data());
  std::cout << y[500];
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed."""
    folder = tmp_path_factory.mktemp("install")
    succeed("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved prefix")


def test_c_and_cpp_programs_build_and_run_outside_the_tree(prefix, tmp_path):
    source = shutil.copytree(ROOT / "tests/package/consumer", tmp_path / "source")
    shutil.copy(ROOT / "examples/upsample.cpp", source)
    (source / "resize.c").write_text(*examples("docs/reference/c.md", "c"))
    succeed("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", tmp_path)
    assert succeed(tmp_path / "from_c") == "2 3 4\n"
    assert "1024 by 1024, and 0.5 away from the edges" in succeed(tmp_path / "from_cpp")
    assert str(prefix) in succeed("ldd", tmp_path / "from_c")


def test_the_manuals_cmake_builds_its_cpp(prefix, tmp_path):
    functions = examples("docs/reference/cpp.md", "cpp")
    (tmp_path / "app.cpp").write_text("".join(functions) + CALLS_THE_MANUAL)
    (tmp_path / "table.json").write_text(
        *[text for text in examples("docs/reference/files.md", "json") if "firtune-table" in text]
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nset(CMAKE_CXX_STANDARD 20)\n"
        "add_compile_options(-Wall -Wextra -Wpedantic -Werror)\nadd_executable(app app.cpp)\n"
        + "".join(examples("docs/installing.md", "cmake"))
    )
    succeed("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed("cmake", "--build", tmp_path / "build")
    printed = succeed(tmp_path / "build/app", cwd=tmp_path)
    assert [float(word) for word in printed.split()] == pytest.approx([2, 8, 2 + math.sin(2) ** 2], rel=1e-4)


def test_a_later_version_is_not_found(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nfind_package(firtune 99 REQUIRED)\n"
    )
    done = run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert done.returncode != 0
    assert "firtune-config.cmake, version: " in done.stderr


def test_the_library_exports_the_c_api_alone_and_needs_little(prefix):
    (library,) = prefix.glob("lib*/libfirtune.so.1")
    assert elf.exported(library) == elf.declared()
    assert elf.needed(library) <= {"stdc++", "gcc_s", "fmt", "hwy", "muparserx"}


def test_the_program_has_its_suites_and_nothing_points_into_the_tree(prefix):
    assert "sg2/d-blur-32" in succeed(prefix / "bin/firtune", "explain", "starter", cwd=prefix)
    for path in [prefix / "bin/firtune", *prefix.glob("lib*/libfirtune.so.1")]:
        assert not [folder for folder in elf.search_path(path) if folder.startswith(str(ROOT))]
    assert not [path for path in prefix.rglob("*.cmake") if str(ROOT) in path.read_text()]
