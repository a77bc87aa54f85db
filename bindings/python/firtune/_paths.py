"""Where the library and the program are: inside the package in a wheel, else in a checkout's build."""

from __future__ import annotations

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def library() -> Path:
    """The path of libfirtune."""
    return _built("lib/libfirtune.so.1")


def program() -> Path:
    """The path of the `firtune` program."""
    return _built("bin/firtune")


def _built(name: str) -> Path:
    if (_PACKAGE / name).exists():
        return _PACKAGE / name
    path = Path(os.environ.get("FIRTUNE_BUILD") or _PACKAGE / "../../../build", name).resolve()
    if not path.exists():
        raise FileNotFoundError(
            f"firtune: {path} does not exist.\n"
            "  Install firtune with pip; or build the checkout, and name its build folder in FIRTUNE_BUILD."
        )
    return path
