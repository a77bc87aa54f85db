"""Sphinx's settings for the manual. Its source is the checkout, so that the README is one of its pages."""

project = html_title = "firtune"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "examples/**/README.md"]
exclude_patterns = ["build*", ".*"]
myst_heading_anchors = 4  # as on GitHub
highlight_language = "text"
suppress_warnings = ["misc.highlighting_failure"]
