"""firtune report -o NAME.svg"""

import json
from xml.etree import ElementTree

import pytest
from programs import AWKWARD, firtune, write_json, write_results

SVG = "{http://www.w3.org/2000/svg}"


def write_peers(path, rows, **context):
    """Each row is a suite, a contender, its number of workloads and its mean over the floor."""
    summary = [dict(zip(["suite", "contender", "workloads", "over_floor"], row, strict=True)) for row in rows]
    results = json.loads(write_results(path, {"a": 100}, **context).read_text())
    return write_json(path, results | {"summary": summary})


def draw(*files):
    chart = files[0].with_name("chart.svg")
    assert str(chart) in firtune("report", *files, "-o", chart).stdout
    root = ElementTree.parse(chart).getroot()
    bars = [one for one in root.iter(SVG + "rect") if one.get("class") != "paper"]
    spans = [(float(bar.get("x")), float(bar.get("x")) + float(bar.get("width")) - 1) for bar in bars]
    assert all(0 < left <= right < float(root.get("width")) for left, right in spans)
    return [text.text for text in root.iter(SVG + "text")], spans


def test_bars_start_at_the_floor_on_a_logarithmic_scale(tmp_path):
    rows = [("s", "firtune", 5, 0.1), ("s", "slow", 5, 10), ("s", "rare", 2, 100), ("s", "best peer", 5, 9)]
    texts, (ours, slow, rare) = draw(write_peers(tmp_path / "p.json", rows, toolchain="nvrtc 13.0"))
    assert {"5 workloads", "0.10×", "10.0×", "100× (on 2)", "copy floor", "A GPU; nvrtc 13.0"} <= set(texts)
    floor, decade = ours[1], ours[1] - ours[0]
    assert [*slow, *rare] == pytest.approx([floor, floor + decade, floor, floor + 2 * decade], abs=0.3)


def test_a_later_run_replaces_a_suite_on_its_own_device(tmp_path):
    texts, _ = draw(
        write_peers(
            tmp_path / "1.json", [("s", "firtune", 1, 2), ("s", "gone", 1, 6), ("t", "firtune", 1, 3)]
        ),
        write_peers(tmp_path / "2.json", [("s", "firtune", 1, 4)]),
        write_peers(tmp_path / "3.json", [("s", "firtune", 2, 5)], device="A CPU"),
    )
    assert [text for text in texts if ".00×" in text] == ["3.00×", "4.00×", "5.00×"]
    assert {"[1] 1 workload", "[2] 2 workloads", "[1] A GPU", "[2] A CPU"} <= set(texts)


def test_names_stay_text_and_extreme_means_stay_inside(tmp_path):
    rows = [("é" * 40, name, 1, 10.0 ** (150 * i - 300)) for i, name in enumerate(AWKWARD)]
    texts, spans = draw(write_peers(tmp_path / "p.json", rows))
    assert {"é" * 18 + "…", AWKWARD[0][:22] + "…", "]]>"} <= set(texts)
    assert len(spans) == len(AWKWARD)


def test_files_without_peers_and_a_bad_mean_are_refused(tmp_path):
    chart = tmp_path / "chart.svg"
    results = write_results(tmp_path / "r.json", {"a": 100})
    assert "python -m firtune.peers" in firtune("report", results, "-o", chart, status=2).stderr
    damaged = write_peers(tmp_path / "p.json", [("s", "firtune", 1, 0)])
    assert "summary[0].over_floor is 0" in firtune("report", damaged, "-o", chart, status=2).stderr
    assert not chart.exists()
