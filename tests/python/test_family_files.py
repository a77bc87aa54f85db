"""A user's own kernels, through the commands."""

import json
import os
import re
import shutil

import pytest
from programs import FIRTUNE, ROOT, firtune, run, write_workloads

EXAMPLE = ROOT / "examples/families"
SMALL = {"name": "small", "op": "upfirdn2d", "shape": [2, 3, 20, 24], "filter_shape": [4, 4], "padding": 1}


def without_comments(path):
    return json.loads(re.sub(r"(?m)^ *//.*", "", path.read_text()))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def starter(folder, name):
    firtune("new-family", "upfirdn2d", folder, "--name", name)
    return folder / f"{name}.cu"


def why(*words):
    return json.loads(firtune("explain", "--why", "--json", *words).stdout)["workloads"][0]["why"]


def test_every_operator_has_a_starter_that_the_schema_accepts(tmp_path):
    jsonschema = pytest.importorskip("jsonschema")
    refusal = firtune("new-family", "blur", tmp_path, status=2).stderr
    operators = re.search(r"one of (.*)\.", refusal)[1].split(", ")
    for operator in operators:
        firtune("new-family", operator.upper(), tmp_path)
    schema = json.loads((tmp_path / "family.schema.json").read_text())
    assert sorted(schema["properties"]["operator"]["enum"]) == sorted(operators)
    for path in (
        *(tmp_path / f"{operator}.family.json" for operator in operators),
        EXAMPLE / "tiled.family.json",
    ):
        jsonschema.validate(without_comments(path), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(without_comments(path) | {"axis": {}}, schema)


def test_on_the_cpu_the_commands_say_that_a_family_file_needs_a_gpu(tmp_path):
    starter(tmp_path / "mine", "plain")
    words = write_workloads(tmp_path / "w.json", [SMALL]), "--device=cpu", "--families", tmp_path / "mine"
    assert "needs a GPU" in firtune("verify", *words, "--config=user.plain", status=2).stderr
    assert "needs a GPU" in firtune("tune", *words, "--family=tiled", "-o", tmp_path / "table.json").stderr


def test_why_answers_for_a_card_that_is_not_here():
    found = why(
        EXAMPLE / "blur.json", "--arch=SM_86", "--families", EXAMPLE, "--config", "user.tiled:tile_h=8"
    )
    families = {family["name"]: family for family in found["families"]}
    assert families["channels"]["reason"] == "it needs contiguous channels"
    assert families["user.tiled"]["axes"]["tile_w"] == [32, 64, 128]
    (launch,) = found["runner_up"]["launches"]
    assert (launch["grid"], launch["block"]) == ([4 * 32 * 1024, 1, 1], [64, 2, 1])
    assert launch["shared_bytes"] == 4 * 67 * 11 and launch["registers"] > 8 and launch["occupancy"] > 0.5
    assert found["nearer_roof"] == "memory" and "time_us" not in found["choice"]
    assert found["memory_roof_us"] == pytest.approx(4 * 1024 * (257**2 + 256**2) / 936e3)
    assert "sm_90" in firtune("explain", "starter", "--arch=sm_9", status=2).stderr


def test_why_finds_the_arithmetic_roof_of_a_long_filter(tmp_path):
    path = write_workloads(
        tmp_path / "w.json", [SMALL | {"shape": [8, 8, 300, 300], "filter_shape": [21, 21]}]
    )
    assert "the arithmetic roof is nearer" in firtune("explain", path, "--why", "--arch=sm_90").stdout


def test_why_takes_a_table_that_has_no_journal(tmp_path):
    table = shutil.copy(ROOT / "tests/released/0.1.0/h100.json", tmp_path)
    entry = without_comments(tmp_path / "h100.json")["devices"][0]["entries"][0]
    path = write_workloads(tmp_path / "w.json", [entry["problem"] | {"name": "tuned"}])
    assert why(path, "--arch=sm_90", "--table", table)["choice"]["time_us"] == entry["time_us"]


def test_why_times_the_choice_and_each_family(tmp_path, device):
    path = write_workloads(tmp_path / "w.json", [SMALL])
    found = why(path, f"--device={device}")
    choice, runner_up = found["choice"], found["runner_up"]
    assert choice["gigabytes_per_second"] == pytest.approx(24e-3 * (20 * 24 + 19 * 23) / choice["time_us"])
    others = [one for one in found["families"] if one["applies"] and one["config"] != choice["config"]]
    assert runner_up["time_us"] == min(one["time_us"] for one in others)


def test_a_bad_file_ends_any_command_with_status_2(tmp_path):
    starter(tmp_path, "mine")
    edit(tmp_path / "mine.family.json", "cdiv(", "ceil(")
    done = run(
        FIRTUNE, "tune", "starter", "-o", tmp_path / "t.json", env=os.environ | {"FIRTUNE_FAMILIES": tmp_path}
    )
    assert done.returncode == 2 and "mine.family.json: launches[0].grid is" in done.stderr


def test_an_expression_that_fails_ends_a_sweep_before_it_measures(tmp_path, gpu):
    starter(tmp_path, "mine")
    edit(tmp_path / "mine.family.json", "block_x * per_thread", "block_x * (input.shape[0] - 1)")
    path = write_workloads(tmp_path / "w.json", [SMALL, SMALL | {"name": "one", "shape": [1, 3, 9, 9]}])
    done = firtune("tune", path, "--families", tmp_path, "-o", tmp_path / "t.json", status=2)
    assert "divides by zero" in done.stderr and not done.stdout


@pytest.mark.exclusive
def test_a_faulty_kernel_is_one_rejected_candidate(tmp_path, gpu):
    faults = {
        "failed": "nonsense;",
        "hung": "while (*(volatile INPUT_T*)input != 1234) {}",
        "bad_write": "output[out.elements()] = 0;",
        "crashed": "output[1LL << 40] = 0;",
    }
    source = starter(tmp_path, "mine")
    planted = "".join(f"#if FAULT == {i + 1}\n{code}\n#endif\n" for i, code in enumerate(faults.values()))
    edit(source, "  const long long threads", planted + "const long long threads")
    family = without_comments(tmp_path / "mine.family.json")
    family["axes"] = {
        "block_x": {"values": [64]},
        "per_thread": {"values": [1]},
        "fault": {"values": [1, 2, 3, 4, 0]},
    }
    (tmp_path / "mine.family.json").write_text(json.dumps(family))
    path, table = write_workloads(tmp_path / "w.json", [SMALL]), tmp_path / "t.json"
    firtune(
        "tune",
        path,
        "--families",
        tmp_path,
        "--family=user.*",
        "--search=exhaustive",
        "--timeout=4",
        "-o",
        table,
    )
    lines = [json.loads(line) for line in (tmp_path / "t.json.journal").read_text().splitlines()]
    found = {one["parameters"]["fault"]: one["status"] for one in lines if one.get("family") == "user.mine"}
    assert found == dict(enumerate(["ok", *faults]))


@pytest.mark.exclusive
def test_a_winner_runs_in_pytorch_but_only_with_its_checked_source(tmp_path, gpu, python):
    """The starter has two launches, and the only built-in family for this layer has four."""
    script = """
import torch, firtune.torch as ft
x, f = torch.randn(1, 2, 6, 6), torch.randn(3)
with ft.explain() as calls:
    y = ft.filtered_lrelu(x.cuda(), f.cuda(), f.cuda(), up=3, down=3)
torch.testing.assert_close(y.cpu(), ft.filtered_lrelu(x, f, f, up=3, down=3), rtol=1e-4, atol=1e-3)
print(calls[0])
"""
    firtune("new-family", "filtered_lrelu", tmp_path, "--name=mine")
    python("-c", script, FIRTUNE_RECORD="w.json")
    firtune("tune", tmp_path / "w.json", "--families", tmp_path, "-o", tmp_path / "t.json")
    loaded = {"FIRTUNE_TABLE": "t.json", "FIRTUNE_FAMILIES": "."}
    assert "user.mine" in python("-c", script, **loaded).stdout
    edit(tmp_path / "mine.cu", "kUp * kUp * sum", "sum")
    done = python("-c", script, PYTHONWARNINGS="always", **loaded)
    assert "user.mine" not in done.stdout and done.stderr.count("has changed") == 1
