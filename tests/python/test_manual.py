"""The manual's examples work as they are printed, and its links lead somewhere."""

import json
import re
from collections import Counter

import jsonschema
import pytest
from manual import PAGES, examples, shell, tokens
from programs import FIRTUNE, ROOT, firtune, succeed, write_workloads

# Shell lines and JSON are found wherever they stand. Each of these has a test that knows its meaning.
TAKEN_UP = {
    ("README.md", "python"): 2,
    ("docs/models/pytorch.md", "python"): 4,
    ("docs/kernels/peers.md", "python"): 1,
    ("docs/kernels/checking.md", "python"): 1,  # in test_check.py
    ("docs/models/tensorflow.md", "python"): 1,  # in tests/tensorflow
    ("docs/reference/cpp.md", "cpp"): 3,  # these and the rest in tests/package/test_cmake.py
    ("docs/reference/c.md", "c"): 1,
    ("docs/installing.md", "cmake"): 1,
}


def everywhere(*languages):
    return [(page, text) for page in PAGES for one in languages for text in examples(page, one)]


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them of the headings."""
    parsed = tokens(page)
    headings = [parsed[i + 1].content for i, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def recorded(path):
    return {(one["op"], *one["shape"]) for one in json.loads(path.read_text())["workloads"]}


def test_no_example_goes_untried():
    found = Counter((page, token.info) for page in PAGES for token in tokens(page) if token.type == "fence")
    assert {key: n for key, n in found.items() if key[1] not in ("", "sh", "json", "jsonc")} == TAKEN_UP


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= set(links("README.md"))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def named_in(page):
    return set(re.findall(r"\w[\w-]*", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / page).read_text()))))


def test_the_reference_names_each_function_and_command():
    from firtune import torch as ft

    header = (ROOT / "selector/include/firtune/firtune.h").read_text()
    for page, names in {
        "python": ft.__all__,
        "c": re.findall(r"(?m)^\w.* (firtune_\w+)\(", header),
        "commands": re.findall(
            r"(?m)^  ([a-z-]+)  ", succeed(FIRTUNE, "--help").partition("Subcommands:")[2]
        ),
    }.items():
        assert len(names) > 15
        assert set(names) <= named_in(f"docs/reference/{page}.md")


@pytest.mark.slow
def test_the_site_has_each_page_and_a_search(tmp_path):
    succeed(ROOT / "scripts/docs.sh", tmp_path)
    assert all((tmp_path / page).with_suffix(".html").exists() for page in PAGES)
    assert "upfirdn2d" in (tmp_path / "searchindex.js").read_text()


def test_command_lines_have_only_flags_that_exist():
    pattern = r"(?:^|[ /])firtune ([a-z][a-z-]*)([^#|&\n]*)"
    lines = [
        line for _, text in everywhere("sh") for line in re.findall(pattern, text.replace("\\\n", ""), re.M)
    ]
    assert len(lines) > 10
    for command, words in lines:
        usage = firtune(command, "--help").stdout
        assert f"firtune {command} " in usage
        flags = set(re.findall(r" (--?(?!benchmark_)[a-z][a-z-]*)", words))
        assert flags <= set(re.findall(r"--?[a-z][a-z-]*", usage)), command + words


@pytest.mark.parametrize(("page", "text"), everywhere("json", "jsonc"), ids=lambda value: value.split()[0])
def test_json_is_a_table_or_workloads(tmp_path, page, text):
    path = tmp_path / "example.json"
    path.write_text(text)
    if "firtune-table" in text:
        jsonschema.validate(json.loads(text), json.loads((ROOT / "formats/table.schema.json").read_text()))
        assert "1 for " in firtune("merge", path, "-o", tmp_path / "merged.json").stdout
    else:
        explained = json.loads(firtune("explain", path, "--device=cpu", "--json").stdout)
        assert len(explained["workloads"]) >= text.count('"op"') > 0


def test_the_readmes_model_goes_through_its_three_steps(tmp_path):
    after = """
assert z.shape == (4, 3, 224, 224) and x.grad.shape == x.shape
assert upfirdn2d(x, torch.ones(2, 2, device=x.device), pad=(1, 0)).shape == x.shape
torch.nn.Upsample(scale_factor=8, mode="bicubic")(x[:, :1].half())
"""
    (tmp_path / "train.py").write_text("".join(examples("README.md", "python")) + after)
    (steps,) = [text for text in examples("README.md", "sh") if "FIRTUNE_RECORD" in text]
    # --family cuts each sweep down to the default and stock.
    shell('firtune() { command firtune "$@" --family stock; }\n' + steps, tmp_path)

    model, table = tmp_path / "model.json", tmp_path / "table.json"
    assert {("interpolate_backward", 4, 3, 128, 128), ("interpolate", 4, 1, 64, 64)} <= recorded(model)
    explained = json.loads(firtune("explain", model, "--table", table, "--json").stdout)
    assert {one["match"] for one in explained["workloads"]} == {"exact"}


def test_patch_reaches_a_model(python, tmp_path):
    python("-c", examples("docs/models/pytorch.md", "python")[0], FIRTUNE_RECORD="model.json")
    assert recorded(tmp_path / "model.json") == {
        (op, 2, 8, 32, 32) for op in ("interpolate", "interpolate_backward")
    }


def test_fuse_names_what_it_replaced_and_why_not(python):
    pytest.importorskip("diffusers")
    printed = python("-c", examples("docs/models/pytorch.md", "python")[2]).stdout.splitlines()
    assert printed == ["['']", "its activation, a LeakyReLU, has no tensor alpha, so it is not Snake"]


def test_explain_shows_firtunes_kernel_and_pytorchs(python):
    ours, theirs = python("-c", examples("docs/models/pytorch.md", "python")[3]).stdout.splitlines()
    assert re.fullmatch(r"interpolate rows:\S+ default None", ours)
    assert theirs == "interpolate pytorch faster None"


@pytest.fixture
def stylegan(tmp_path):
    """The shape of a StyleGAN3 checkout, whose own operator knows only the gain."""
    ops = tmp_path / "torch_utils/ops"
    ops.mkdir(parents=True)
    (ops / "upfirdn2d.py").write_text(
        "def upfirdn2d(x, f, up, down, padding, flip_filter, gain): return x * gain"
    )
    (tmp_path / "train.py").write_text(
        "from torch_utils.ops import upfirdn2d\ndef main(): print(upfirdn2d.upfirdn2d.__module__)"
    )


def test_the_launcher_gives_stylegan_firtune(python, tmp_path, stylegan):
    (tmp_path / "train_with_firtune.py").write_text(examples("docs/models/pytorch.md", "python")[1])
    assert python("train_with_firtune.py").stdout == "firtune.compat.stylegan3\n"


def test_a_peer_of_ones_own_is_timed_and_charted(python, tmp_path, stylegan):
    (tmp_path / "mine.py").write_text(*examples("docs/kernels/peers.md", "python"))
    write_workloads(tmp_path / "w.json", [{"op": "upfirdn2d", "shape": [1, 1, 64, 64], "gain": 2}])
    python("-m", "firtune.peers", "w.json", "--device=cpu", "--peer", "mine:extension", "-o", "peers.json")
    firtune("report", tmp_path / "peers.json", "-o", tmp_path / "chart.svg")
    assert ">mine:extension<" in (tmp_path / "chart.svg").read_text()
