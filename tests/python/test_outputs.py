"""No command destroys a file, or loses its output without saying so."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from programs import FIRTUNE, blurs, run, succeed, write_json, write_workloads

TUNE = "tune w.json --device=cpu --family=stock -o"
BENCH = "bench w.json --device=cpu --benchmark_repetitions=4 --benchmark_filter=/selected/ -o"
# By the file that each made for the `files` fixture.
WRITERS = {
    "table.json": TUNE,
    "results.json": BENCH,
    "page.html": "report given.json -o",
    "summary.md": "compare given.json given.json --markdown",
    "junit.xml": "compare given.json given.json --junit",
}
TABLE_WRITERS = [TUNE, "merge table.json -o", "verify --refresh --device=cpu --table"]
ALL_WRITERS = [*WRITERS.items(), *[("table.json", command) for command in TABLE_WRITERS[1:]]]


def shell(folder, line, status=0, **options):
    """Runs `firtune LINE`. A comparison of so few times may well give no verdict."""
    done = run("bash", "-o", "pipefail", "-c", f"{shlex.quote(str(FIRTUNE))} {line}", cwd=folder, **options)
    assert done.returncode in ((0, 3) if status == 0 and "compare" in line else (status,)), done.stderr
    return done


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    write_workloads(folder / "w.json", blurs([8]))
    write_workloads(folder / "other.json", blurs([9]))
    (folder / "notes.txt").write_text("To do: everything.\n")
    write_json(folder / "bare.json", blurs([8]))
    (folder / "python.json").write_text(str({"workloads": blurs([8])}))
    (folder / "wide.json").write_text((folder / "w.json").read_text(), encoding="utf-16")
    shell(folder, f"{BENCH} given.json")
    for name, command in WRITERS.items():
        shell(folder, f"{command} {name}")
    (folder / "damaged.json").write_text((folder / "table.json").read_text()[:-9])
    return folder


@pytest.fixture
def files(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "files")


@pytest.mark.parametrize(("own", "command"), ALL_WRITERS)
def test_a_command_replaces_only_its_own_kind_of_file(files, own, command):
    before = contents(files)
    for name in sorted(before.keys() - {own, "given.json"}):
        done = shell(files, f"{command} {name}", status=2)
        assert name in done.stderr
        assert done.stdout == ""
    assert contents(files) == before
    shell(files, f"{command} {own}")


@pytest.mark.parametrize("own", sorted(WRITERS.keys() - {"table.json"}))
def test_a_placeholder_with_the_outputs_extension_is_replaced(files, own):
    (files / own).write_text("pending")
    shell(files, f"{WRITERS[own]} {own}")
    assert "firtune" in (files / own).read_text()


def test_the_refusal_names_the_kind(files):
    assert '"table.json", which is a dispatch table' in shell(files, f"{BENCH} table.json", status=2).stderr


def test_google_benchmarks_variable_writes_no_file(files):
    before = contents(files)
    shell(files, f"{BENCH} /dev/null", env=os.environ | {"BENCHMARK_OUT": "table.json"})
    assert contents(files) == before


def test_a_dump_does_not_go_over_the_sources(files):
    (files / "kernels").mkdir()
    (files / "kernels/builtin.cpp").touch()
    assert "sources" in shell(files, f"{TUNE} table.json --dump .", status=2).stderr


@pytest.mark.parametrize(("own", "command"), ALL_WRITERS)
def test_a_read_only_file_is_refused_before_any_work(files, own, command):
    (files / own).chmod(0o444)
    before = contents(files)
    done = shell(files, f"{command} {own}", status=2)
    assert f"{own}: the file is read-only" in done.stderr
    assert (done.stdout, contents(files)) == ("", before)


@pytest.mark.parametrize("command", [*WRITERS.values(), "merge table.json -o"])
def test_a_dangling_link_is_written_through(files, command):
    (files / "store").mkdir()
    (files / "store/second").symlink_to("../store/target")
    (files / "link").symlink_to("store/second")
    shell(files, f"{command} link")
    assert (files / "link").is_symlink() and (files / "store/second").is_symlink()
    assert (files / "store/target").stat().st_size > 0
    (files / "astray").symlink_to("missing/target")
    assert "Create the folder" in shell(files, f"{command} astray", status=2).stderr


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_a_rewrite_keeps_the_owner_or_is_refused(originals):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(shutil.copytree(originals, name, dirs_exist_ok=True))
        folder.chmod(0o777)
        table = folder / "table.json"
        os.chown(table, 1234, 5678)
        table.chmod(0o666)
        shell(folder, "tune other.json --device=cpu --family=stock -o table.json")
        assert "blur-9" in table.read_text()
        assert (table.stat().st_uid, table.stat().st_gid, table.stat().st_mode & 0o777) == (1234, 5678, 0o666)

        program = shutil.copy(FIRTUNE, folder)
        before = contents(folder)
        done = run(program, *TUNE.split(), "table.json", cwd=folder, user=4321, group=4321)
        assert (done.returncode, done.stdout, contents(folder)) == (2, "", before)
        assert "owned by user 1234" in done.stderr


def test_a_rewrite_keeps_extended_attributes(files):
    try:
        os.setxattr(files / "results.json", "user.origin", b"nightly")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    shell(files, f"{BENCH} results.json")
    assert os.getxattr(files / "results.json", "user.origin") == b"nightly"


def test_comments_outlast_every_writer_of_a_table_and_so_does_a_lock_of_ones_own(files):
    table = files / "table.json"
    old = "// top\n" + table.read_text().replace('"family"', '/* why */ "family"') + "// end\n"
    table.write_text(old)
    (files / "table.json.lock").write_text("mine")
    shell(files, "tune other.json --device=cpu --family=stock -o shard.json")
    for command in "merge shard.json -o", *TABLE_WRITERS:
        shell(files, f"{command} table.json")
    assert "blur-9" in table.read_text()
    assert all(comment in table.read_text() for comment in ("// top\n", "/* why */", "// end\n"))
    assert (files / "table.json.lock").read_text() == "mine"


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize(
    "line",
    [
        "explain w.json --json --device=cpu",
        "info",
        "--version",
        "compare given.json given.json",
        f"{BENCH} results.json --benchmark_format=csv",
        "bench w.json --device=cpu --benchmark_list_tests=true",
    ],
)
def test_lost_output_is_an_error(files, line, redirection):
    assert "standard output could not be written" in shell(files, f"{line} {redirection}", status=2).stderr


@pytest.mark.parametrize(
    ("redirection", "status"),
    [
        (">/dev/full", 2),
        (">&-", 2),
        ("<&- >&- 2>&-", 2),
        (">&{pipe}", 2),
        ("2>/dev/full", 0),
        ("2>&{pipe}", 0),
    ],
)
def test_a_lost_stream_costs_no_table(files, redirection, status):
    (files / "table.json").unlink()  # with the journal left, there is a message too
    reader, pipe = os.pipe()
    os.close(reader)
    shell(files, f"{TUNE} table.json {redirection.format(pipe=pipe)}", status=status, pass_fds=[pipe])
    os.close(pipe)
    assert "blur-8" in (files / "table.json").read_text()
    assert all(json.loads(line) for line in (files / "table.json.journal").read_text().splitlines())


@pytest.mark.parametrize(
    "ending",
    ["/dev/stdout >>log", "/dev/stderr 2>>log", "/dev/fd/7 7>>log", "log >>log", "/dev/stdout | cat >>log"],
)
def test_a_stream_is_added_to(files, ending):
    (files / "log").write_text("earlier\n")
    shell(files, f"{WRITERS['summary.md']} {ending}")
    assert (files / "log").read_text().startswith("earlier\n" + (files / "summary.md").read_text())


def test_what_is_printed_follows_an_output_to_the_same_stream(files):
    printed = shell(files, "compare given.json given.json").stdout
    shell(files, f"{WRITERS['summary.md']} /dev/stdout >log")
    assert (files / "log").read_text() == (files / "summary.md").read_text() + printed
    assert "No space" in shell(files, f"{WRITERS['summary.md']} /dev/full", status=2).stderr


def test_a_table_is_not_written_to_a_stream(files):
    (files / "log").touch()
    assert "ordinary file" in shell(files, f"{TUNE} /dev/stdout >>log", status=2).stderr


def test_peers_guards_its_results_alike(files, python):
    peers = ["-m", "firtune.peers", files / "w.json", "--device=cpu", "-o"]
    before = contents(files)
    assert "is a dispatch table" in python(*peers, files / "table.json", status=2).stderr

    def under(setup, status):
        line = f"{setup}; exec {shlex.join([sys.executable, *map(str, peers), str(files / 'results.json')])}"
        return python("-c", f"import os; os.execlp('bash', 'bash', '-c', {line!r})", status=status)

    assert "free space" in under("ulimit -f 0", status=2).stderr
    assert contents(files) == before
    under("exec >/dev/full 2>/dev/full", status=2)
    assert "peers" in json.loads((files / "results.json").read_text())
    assert "blur-8" in succeed(FIRTUNE, "report", files / "results.json", "-o", "/dev/stdout")
