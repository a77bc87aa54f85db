"""Runs a script with firtune.torch.patch() and the drop-in modules, also in the processes that it starts."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from firtune.run._process import REPORT_VARIABLE


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m firtune.run", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--report",
        action="store_true",
        help="on exit, say which calls firtune served, and why not the others",
    )
    parser.add_argument(
        "-m", dest="module", action="store_true", help="SCRIPT is a module, as with python -m"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="SCRIPT ARGUMENTS...")
    options = parser.parse_args()
    if not options.command:
        parser.error("name the script to run, as in: python -m firtune.run train.py --batch 4")
    if sys.flags.ignore_environment or sys.flags.no_site:
        parser.error("Python was started with -E, -I or -S, and would not load firtune; leave that out")

    # Python imports the sitecustomize.py in this folder when it starts, in this process and in its children.
    paths = [str(Path(__file__).resolve().with_name("startup")), os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if options.report:
        os.environ[REPORT_VARIABLE] = "1"
    started_with: list[str] = getattr(sys, "orig_argv", [])  # from Python 3.10
    flags = started_with[1 : started_with.index("-m")] if "-m" in started_with[: -len(sys.argv)] else []
    os.execv(sys.executable, [sys.executable, *flags, *(["-m"] if options.module else []), *options.command])


if __name__ == "__main__":
    main()
