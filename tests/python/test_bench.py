"""firtune bench and profile, as a user runs them."""

import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from programs import AWKWARD, ROOT, blurs, firtune, run, succeed, write_named_blurs, write_workloads

COMPARE_PY = Path("/usr/share/benchmark/compare.py")


@pytest.fixture
def workloads(tmp_path):
    return write_named_blurs(tmp_path / "workloads.json", ["plain", AWKWARD[-1]])


def bench(workloads, output, *flags, status=0):
    return firtune("bench", workloads, "--device=cpu", "-o", output, *flags, status=status)


def repetitions(path, prefix):
    rows = json.loads(path.read_text(), parse_constant=pytest.fail)["benchmarks"]
    return [row for row in rows if row["name"].startswith(prefix) and row["run_type"] == "iteration"]


def test_each_workload_has_four_rows_with_counters_and_a_context(workloads, tmp_path):
    output = tmp_path / "r.json"
    assert "geometric mean" in bench(workloads, output, "--benchmark_context=runner=7").stdout
    floor = statistics.median(row["real_time"] for row in repetitions(output, "plain/floor/"))
    for role in ["selected", "stock", "default", "floor"]:
        rows = repetitions(output, f"plain/{role}/")
        assert len(rows) == 20
        assert rows[0]["x_floor"] == pytest.approx(rows[0]["real_time"] / floor)
        assert rows[0]["bytes_per_second"] * rows[0]["real_time"] == pytest.approx(4e6 * (16**2 + 15**2))
    context = json.loads(output.read_text())["context"]
    assert all(context[key] for key in ["device", "driver", "toolchain", "firtune_commit", "table", "runner"])


def test_results_hold_the_problems_and_the_callers_commit_and_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeed("git", "init")
    succeed("git", "-c", "user.name=a", "-c", "user.email=", "commit", "--allow-empty", "-m", "one")
    for name, shape, flags in [
        ("a", [1, 1, 8, 16], ["--label=pr=a=7"]),
        ("b", [1, 1, 16, 8], ["--commit=v2"]),
    ]:
        workloads = write_workloads(
            tmp_path / "w.json", [{"name": "w", "op": "upfirdn2d", "shape": shape, "calls": 9}]
        )
        bench(workloads, f"{name}.json", "--benchmark_repetitions=1", *flags)
    a, b = (json.loads((tmp_path / f"{name}.json").read_text()) for name in "ab")
    assert a["context"]["commit"] == succeed("git", "rev-parse", "HEAD")[:12]
    assert (a["context"]["label.pr"], b["context"]["commit"], a["problems"][0]["calls"]) == ("a=7", "v2", 9)
    assert "shape was [1,1,8,16], is [1,1,16,8]" in firtune("compare", "a.json", "b.json", status=3).stdout


def test_the_selected_row_runs_what_the_table_or_config_names(workloads, tmp_path):
    table, output = tmp_path / "table.json", tmp_path / "r.json"
    firtune("tune", workloads, "--device=cpu", "--only=plain", "--family=stock", "-o", table)
    edited = json.loads(table.read_text())
    edited["devices"][0]["entries"][0].update(family="stock", parameters={})
    table.write_text(json.dumps(edited))
    for flags, is_stock in [([], False), (["--table", table], True), (["--config=stock"], True)]:
        bench(workloads, output, "--benchmark_filter=plain/selected", "--benchmark_repetitions=1", *flags)
        (row,) = repetitions(output, "")
        assert (row["label"] == "stock") == is_stock


@pytest.mark.skipif(not COMPARE_PY.exists(), reason="needs Debian's libbenchmark-tools")
def test_google_benchmarks_own_tool_reads_the_results(workloads, tmp_path):
    output, difference = tmp_path / "r.json", tmp_path / "difference.json"
    bench(workloads, output, "--benchmark_repetitions=3")
    subprocess.run([sys.executable, COMPARE_PY, "-d", difference, "benchmarks", output, output], check=True)
    rows = {row["name"]: row for row in json.loads(difference.read_text())}
    assert len(rows["plain/selected/iterations:1/manual_time"]["measurements"]) == 3


def test_times_that_would_run_for_hours_have_no_effect(workloads, tmp_path):
    flags = ["--benchmark_min_time=100", "--benchmark_min_warmup_time=100", "--benchmark_repetitions=2"]
    done = bench(workloads, tmp_path / "r.json", "--benchmark_format=json", *flags)
    assert done.stderr.count("has no effect") == 2
    assert len(json.loads(done.stdout)["benchmarks"]) == 2 * 4 * (2 + 4)


def test_listing_runs_and_writes_nothing(workloads, tmp_path):
    assert len(bench(workloads, tmp_path / "r.json", "--benchmark_list_tests").stdout.splitlines()) == 8
    assert not (tmp_path / "r.json").exists()


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--benchmark_typo=1", "--benchmark_typo"),
        ("--tabel=x", "--tabel"),
        ("--label=nightly", "KEY=VALUE"),
        ("--label=a=\n", "one line"),
        ("--benchmark_format=xml", "valid value"),
        ("--benchmark_time_unit=h", "valid value"),
        ("--benchmark_repetitions=0", "1 repetition or more"),
        ("--benchmark_repetitions=1000000", "at most 20000"),
        ("--benchmark_out_format=csv", "expected json"),
        ("--benchmark_filter=nothing", "matches a row"),
        ("--benchmark_filter=(", "matches a row"),
    ],
)
def test_a_bad_flag_is_refused_and_old_results_are_kept(workloads, tmp_path, flag, words):
    output = tmp_path / "r.json"
    output.write_text("old")
    assert words in bench(workloads, output, flag, status=2).stderr
    assert output.read_text() == "old"


def test_results_never_replace_an_input(workloads):
    assert "also uses" in bench(workloads, workloads, status=2).stderr


def test_the_ci_suite_is_bundled_and_right():
    assert " 0 failed, 0 skipped" in firtune("verify", "ci", "--device=cpu").stdout


def test_the_command_that_profile_prints_repeats_the_run(workloads):
    first = firtune("profile", workloads, "--device=cpu", "--only", AWKWARD[-1], "--config=stock").stdout
    command = first.split("nsys profile --trace=nvtx ")[1].splitlines()[0]
    assert subprocess.run(command, shell=True, capture_output=True, text=True).stdout == first


@pytest.mark.skipif(not shutil.which("ncu"), reason="needs Nsight Compute")
@pytest.mark.exclusive
def test_ncu_picks_out_one_workloads_kernel(gpu, tmp_path):
    workloads = write_named_blurs(tmp_path / "workloads.json", ["a/b@c,[d]*+ e", "a/b"])
    printed = firtune("profile", workloads).stdout.splitlines()[1]
    # Without --only, so that the filter alone does the picking.
    command = printed.replace("'--only=a/b@c,[d]*+ e'", "")
    assert command != printed
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.count('Profiling "') == done.stdout.count('Profiling "upfirdn2d_') == 1


def test_untuned_gives_shares_of_a_thinned_tables_speed_and_refuses_a_table_that_lacks_one(tmp_path):
    workloads, table = tmp_path / "workloads.json", tmp_path / "table.json"
    workloads.write_text(json.dumps({"workloads": blurs([8, 12])}))
    untuned = [sys.executable, ROOT / "experiments" / "untuned.py", workloads, "--table", table]
    firtune("tune", workloads, "--thin", "--budget", 5, "-o", table, status=2)
    firtune("tune", workloads, "--thin", "--only", "blur-8", "-o", table)
    assert "no entry for blur-12" in run(*untuned).stderr

    firtune("tune", workloads, "--thin", "-o", table)
    lines = succeed(*untuned).splitlines()
    assert [line.split()[0] for line in lines] == ["blur-8", "blur-12", "all:", "upfirdn2d:"]
