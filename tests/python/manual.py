"""The manual's pages, and the examples in them."""

from markdown_it import MarkdownIt
from programs import ROOT

PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
PAGES += sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def examples(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]
