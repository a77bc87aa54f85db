"""Files at and past the limits are read, or refused with a message, under a memory cap of 1 GiB."""

import json
import resource

import pytest
from programs import FIRTUNE, blurs, run, write_workloads

LARGEST = 64 << 20


def capped(*words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    return run(FIRTUNE, *words, "--device", "cpu", preexec_fn=cap)


def filled(item, count=None):
    return '{"workloads":[' + item * (count or (LARGEST - 20) // len(item)) + "0]}"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: " " * (LARGEST + 1), "larger than 64 MiB"),
        (lambda: "[" * LARGEST, "deeper than 32"),
        (lambda: filled("0,"), "Split it"),
        (lambda: filled("{},"), "Split it"),
        (lambda: filled('"",'), "Split it"),
        (lambda: filled("0,", 13_900_000), "at most 100000"),
        (lambda: filled('{"a":{},"b":{}},', 1_540_000), "at most 100000"),
        (lambda: '{"workloads":"' + "x" * (LARGEST - 20) + '"}', "expected a list"),
        (lambda: '{"workloads":"' + "\t" * (LARGEST - 20), "not JSON"),
        (lambda: "\n" * LARGEST, "not JSON"),
    ],
    ids=[
        "size",
        "depth",
        "numbers",
        "objects",
        "strings",
        "most-numbers",
        "most-objects",
        "string",
        "tabs",
        "blank",
    ],
)
def test_a_vast_file_is_refused(tmp_path, make, message):
    path = tmp_path / "w.json"
    path.write_text(make())
    done = capped("explain", path)
    path.unlink()
    assert done.returncode == 2, done.stderr[:300]
    assert message in done.stderr
    assert len(done.stderr) < 1000


def test_the_most_workloads_and_a_table_of_them_are_read(tmp_path):
    workloads = blurs(range(2, 100_002))
    figures = {"fingerprint": "0" * 16, "time_us": 1.5, "floor_us": 1.5, "error": 0.5}
    entries = [
        {"name": one["name"], "problem": dict(one), "family": "stock", "parameters": {}, **figures}
        for one in workloads
    ]
    for entry in entries:
        del entry["problem"]["name"]
    device = {"kind": "cpu", "name": "Another", "architecture": "a", "toolchain": "t", "entries": entries}
    (tmp_path / "t.json").write_text(
        json.dumps({"format": "firtune-table", "version": 1, "devices": [device]})
    )
    path = write_workloads(tmp_path / "w.json", workloads)
    done = capped("explain", path, "--table", tmp_path / "t.json", "--json")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('"other_device"') == len(workloads)
