"""The programs that make the default rules."""

import json
import random
import re
import sys

import pytest
from programs import ROOT, firtune, succeed


def evidence(number, rng):
    """The family `wide` wins on large problems, and on narrow rows it gains from a smaller tile."""
    megabytes, width = rng.choice([1, 2, 4, 8, 16, 32]), rng.choice([16, 64, 256])
    wide = 8 if megabytes >= 8 else 12
    times = {"plain:": 10, "wide:tile=1": wide * (0.9 if width == 16 else 1.2), "wide:tile=2": wide}
    times = {config: time * rng.uniform(0.99, 1.01) for config, time in times.items()}
    return {
        "name": str(number),
        "problem": {"op": "toy_backward"},
        "facts": {"megabytes": megabytes, "width": width, "noise": rng.random()},
        "families": {"plain": {"start": {}}, "wide": {"start": {"tile": 2}, "axes": {"tile": [1, 2, 4]}}},
        "default_us": times["plain:"],
        "times": times | {"wide:tile=4": None},
    }


def test_the_fit_finds_a_planted_rule_and_nothing_in_the_noise(tmp_path):
    rng = random.Random(1)
    (tmp_path / "toy").mkdir()
    (tmp_path / "evidence.jsonl").write_text("\n".join(json.dumps(evidence(i, rng)) for i in range(90)))
    printed = succeed(
        sys.executable, ROOT / "rules/fit.py", tmp_path / "evidence.jsonl", "--output", tmp_path
    )
    lines = [line for line in (tmp_path / "toy/default.rule").read_text().splitlines()[1:] if line]
    assert [line for line in lines if not line.startswith("cost ")] == ["lower wide tile if width < 64"]
    assert any(re.fullmatch(r"cost plain -\d+ if megabytes < 8", line) for line in lines)
    assert not any("noise" in line for line in lines)
    assert "held out:  100.0%" in printed


def test_one_family_is_fitted_against_the_lines_that_stay(tmp_path):
    rng = random.Random(1)
    rule = tmp_path / "toy/default.rule"
    rule.parent.mkdir()
    kept = ["cost plain +40", "cost plain -25 if megabytes >= 0.5 and width < 1000"]
    rule.write_text("\n".join(["# Stays.", *kept, "cost wide +90", "raise wide tile"]))
    (tmp_path / "evidence.jsonl").write_text("\n".join(json.dumps(evidence(i, rng)) for i in range(90)))
    command = [sys.executable, ROOT / "rules/fit.py", tmp_path / "evidence.jsonl", "--output", tmp_path]
    assert "held out:  100.0%" in succeed(*command, "--only", "toy/wide")
    first = rule.read_text()
    assert [line for line in first.splitlines() if "plain" in line] == kept
    assert first.startswith("# Stays.\n")
    assert "raise wide" not in first
    succeed(*command, "--only", "toy/wide")
    assert rule.read_text() == first


@pytest.mark.parametrize("rival_us", [None, 1])
def test_a_family_that_never_contends_stays_a_last_resort_when_fitted_alone(tmp_path, rival_us):
    rng = random.Random(1)
    rows = [evidence(i, rng) for i in range(20)]
    for row in rows:
        if rival_us:
            row["times"]["plain:"] = rival_us
        else:
            del row["families"]["plain"], row["times"]["plain:"]
    rule = tmp_path / "toy/default.rule"
    rule.parent.mkdir()
    rule.write_text("cost plain +0\n")
    path = tmp_path / "evidence.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    succeed(sys.executable, ROOT / "rules/fit.py", path, "--output", tmp_path, "--only", "toy/wide")
    assert [line for line in rule.read_text().splitlines() if line.startswith("cost")] == ["cost plain +0"]


def test_every_drawn_workload_has_a_default(tmp_path):
    path = tmp_path / "drawn.json"
    path.write_text(succeed(sys.executable, ROOT / "rules/draw.py", "--seed=5", "--count=200"))
    rows = json.loads(firtune("explain", path, "--arch=sm_75", "--json").stdout)["workloads"]
    assert {row["problem"]["op"] for row in rows} == {"upfirdn2d", "interpolate", "interpolate_backward"}
    assert len(rows) > 190
