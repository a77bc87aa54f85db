"""The manual's pages, and the examples in them."""

import os
import sys

from markdown_it import MarkdownIt
from programs import BUILD, FIRTUNE, ROOT, succeed

PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
PAGES += sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def examples(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def shell(lines, folder):
    """With this build as `firtune`, and this Python. It gives all that the lines print."""
    variables = {
        "PATH": f"{FIRTUNE.parent}:{os.environ['PATH']}",
        "FIRTUNE_BUILD": str(BUILD),
        "PYTHONPATH": str(ROOT / "bindings/python"),
    }
    start = f'exec 2>&1; python() {{ "{sys.executable}" "$@"; }}\n'
    return succeed("bash", "-ec", start + lines, cwd=folder, env=os.environ | variables)
