"""The C++ tests that need a GPU, for scripts/test_gpu.sh: ctest works only where the build was made."""

import json
import re

import pytest
from programs import BUILD, ROOT, succeed

PROGRAM = BUILD / "bin/firtune_tests"
PATTERNS = json.loads((ROOT / "tests/labels.json").read_text())
MARKS = {
    "gpu": pytest.mark.gpu,
    "exclusive": pytest.mark.exclusive,
    "large": pytest.mark.xdist_group("large"),  # one at a time
}


def gpu_tests():
    for line in succeed(PROGRAM, "--gtest_list_tests").splitlines():
        word = line.split()[0]
        if not line.startswith(" "):
            suite = word
        elif re.search(PATTERNS["gpu"], name := suite + word):
            marks = [mark for label, mark in MARKS.items() if re.search(PATTERNS[label], name)]
            yield pytest.param(name, marks=marks)


@pytest.mark.parametrize("name", list(gpu_tests()))
def test_cpp(name):
    printed = succeed(PROGRAM, f"--gtest_filter={name}", cwd=ROOT)
    if skipped := re.search(r": Skipped\n(.*)", printed):
        pytest.skip(skipped[1])
    assert "[  PASSED  ] 1 test." in printed
