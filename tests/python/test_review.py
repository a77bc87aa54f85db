"""A table in git: firtune diff, audit and prune."""

import copy
import json
import shutil

import pytest
from programs import ROOT, blurs, firtune, write_json, write_workloads

H100 = json.loads((ROOT / "tests/released/0.1.0/h100.json").read_text())


def entries_of(table):
    return table["devices"][0]["entries"]


def findings(done):
    return sorted(tuple(line.split()[:2]) for line in done.stdout.splitlines() if line.startswith("  "))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    workloads = write_workloads(folder / "w.json", blurs([16, 64, 256]))
    firtune("tune", workloads, "-o", folder / "t.json", "--device=cpu", "--family=stock")
    return folder


@pytest.fixture
def table(tuned, tmp_path, monkeypatch):
    """What t.json holds, beside w.json in the current folder."""
    shutil.copytree(tuned, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return json.loads((tmp_path / "t.json").read_text())


def test_diff_says_what_changed_and_by_how_much(tmp_path):
    old = copy.deepcopy(H100)
    del entries_of(old)[8:]
    for i, entry in enumerate(entries_of(old)):
        entry.update(name=f"e{i}", time_us=100, family="tiled", parameters={"tile_h": 8, "tile_w": 32})
    new = copy.deepcopy(old)
    entries = entries_of(new)
    entries[0].update(time_us=50, parameters={"tile_h": 8, "tile_w": 64})
    entries[1].update(time_us=128, family="direct", parameters={})
    entries[2]["fingerprint"] = "0"
    entries[3]["name"] = "other\x1b[2J"
    entries[4]["problem"]["gain"] = 7
    entries[5] = entries_of(H100)[9] | {"name": "fresh"}
    entries.reverse()
    new["devices"][0]["toolchain"] = "nvrtc 14.0"
    paths = write_json(tmp_path / "old.json", old), write_json(tmp_path / "new.json", new)

    printed = firtune("diff", *paths).stdout
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert lines[0].endswith("1 added, 1 removed, 5 changed, 2 unchanged") and "-> nvrtc 14.0" in lines[1]
    assert "changed e0 100.0 50.0 -50.0% tile_w 32 -> 64" in " ".join(lines).replace("50.00", "50.0")
    assert "changed e1 100.0 128.0 +28.0% tiled:tile_h=8,tile_w=32 -> direct" in lines
    for words in (
        "checked on other source",
        "renamed from e3",
        "-> 7.0",
        "2 new times for the same problems: -20.0%",
    ):
        assert words in printed
    assert "\x1b" not in printed

    (model,) = json.loads(firtune("diff", *paths, "--json").stdout)["models"]
    found = [
        (one["change"], one.get("old", {}).get("name"), one.get("time_ratio")) for one in model["changes"]
    ]
    assert found == [
        ("added", None, None),
        *[("changed", f"e{i}", ratio) for i, ratio in [(4, None), (3, 1), (2, 1), (1, 1.28), (0, 0.5)]],
        ("removed", "e5", None),
    ]


def test_diff_takes_an_empty_file_and_an_old_version_but_no_other_kind(table):
    assert "3 added, 0 removed" in firtune("diff", "/dev/null", "t.json").stdout
    assert "0 added, 3 removed" in firtune("diff", "t.json", "/dev/null").stdout
    released = ROOT / "tests/released/0.1.0/h100.json"
    firtune("merge", released, "-o", "migrated.json")
    assert "0 added, 0 removed, 0 changed" in firtune("diff", released, "migrated.json").stdout
    assert "a workload file" in firtune("diff", "t.json", "w.json", status=2).stderr
    assert "absent.json" in firtune("diff", "absent.json", "t.json", status=2).stderr


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"fingerprint": "0"}, "stale"),
        ({"family": "gone"}, "retired"),
        ({"family": "failed:stock"}, "retired"),
    ],
)
def test_audit_fails_for_an_entry_that_is_out_of_date(table, tmp_path, change, finding):
    assert "0 stale, 0 retired, 0 missing, 0 unused" in firtune("audit", "t.json", "w.json").stdout
    entries_of(table)[1].update(change)
    write_json(tmp_path / "t.json", table)
    for workloads in [], ["w.json"]:
        assert findings(firtune("audit", "t.json", *workloads, status=1)) == [
            (finding, entries_of(table)[1]["name"])
        ]


def test_audit_wants_each_workload_on_each_model(table, tmp_path):
    other = table["devices"][0] | {
        "name": "Other CPU",
        "entries": [one for one in entries_of(table) if one["name"] != "blur-64"],
    }
    write_json(tmp_path / "t.json", table | {"devices": [*table["devices"], other]})
    assert findings(firtune("audit", "t.json", "w.json", status=1)) == [("missing", "blur-64")]
    firtune("audit", "t.json", "w.json", "--model", table["devices"][0]["name"].upper())
    assert "*H100*" in firtune("audit", "t.json", "--model=*H100*", status=1).stdout
    firtune("audit", write_json(tmp_path / "empty.json", table | {"devices": []}), "w.json", status=1)
    firtune("audit", "absent.json", status=2)


def test_an_edited_shape_is_missing_and_then_leaves_an_entry_to_prune(table, tmp_path):
    edited = blurs([16, 64, 256])
    edited[1]["shape"] = [1, 1, 66, 64]
    write_workloads(tmp_path / "w.json", edited)
    path = tmp_path / "t.json"
    path.write_text("// ours\n" + path.read_text())
    assert findings(firtune("audit", "t.json", "w.json", status=1)) == [("missing", "blur-64")]
    assert "Removed 0 of 3" in firtune("prune", "t.json", "w.json").stdout  # the old entry still serves

    firtune("tune", "w.json", "-o", "t.json", "--device=cpu", "--family=stock")
    assert findings(firtune("audit", "t.json", "w.json")) == [("unused", "blur-64")]
    before = path.read_text()
    assert "Would remove 1 of 4" in firtune("prune", "t.json", "w.json", "--dry-run").stdout
    assert path.read_text() == before
    assert "blur-64  1x1x64x64" in firtune("prune", "t.json", "w.json").stdout
    assert path.read_text().startswith("// ours\n")
    assert "3 entries\n0 stale, 0 retired, 0 missing, 0 unused" in firtune("audit", "t.json", "w.json").stdout


def test_prune_keeps_what_it_was_not_asked_to_remove(table, tmp_path):
    by_name = {entry["name"]: entry for entry in entries_of(table)}
    by_name["blur-16"]["family"] = "gone"
    by_name["blur-256"]["family"] = "failed:stock"
    before = write_json(tmp_path / "t.json", table).read_text()
    write_workloads(tmp_path / "fewer.json", blurs([16, 64]))
    assert "Removed 0 of 3" in firtune("prune", "t.json", "fewer.json").stdout
    assert "without an entry that would stay" in firtune("prune", "t.json", "interpolate", status=2).stderr
    assert "--retired" in firtune("prune", "t.json", status=2).stderr
    firtune("prune", "w.json", "w.json", status=2)
    firtune("prune", "absent.json", "w.json", status=2)
    assert (tmp_path / "t.json").read_text() == before and not (tmp_path / "absent.json").exists()
    assert findings(firtune("prune", "t.json", "--retired")) == [("retired", "blur-16")]
    firtune("audit", "t.json", write_workloads(tmp_path / "one.json", blurs([64])))


def test_an_entry_of_a_family_file_is_judged_only_with_that_file(tmp_path):
    table = copy.deepcopy(H100)
    del entries_of(table)[1:]
    mine = entries_of(table)[0]
    mine.update(name="mine", family="user.upfirdn2d", parameters={})
    path = write_json(tmp_path / "t.json", table)
    assert findings(firtune("audit", path, status=1)) == [("unloaded", "mine")]
    other_size = write_workloads(tmp_path / "w.json", [mine["problem"] | {"batch": 99}])
    assert "Removed 0 of 1" in firtune("prune", path, other_size, "--retired").stdout
    firtune("new-family", "upfirdn2d", tmp_path / "kernels")
    assert findings(firtune("audit", path, "--families", tmp_path / "kernels", status=1)) == [
        ("retired", "mine")
    ]
