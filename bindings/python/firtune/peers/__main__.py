"""Times firtune beside the copy floor, PyTorch's own way and other peers, and checks that they agree."""

from __future__ import annotations

import argparse
import datetime
import importlib
import io
import json
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from firtune import _capi
from firtune.peers import _contest, _output, _workloads
from firtune.peers._contenders import BUILT_IN, Peer

_FINE, _CHECK_FAILED, _NO_VERDICT = 0, 1, 3


def _peer(text: str) -> tuple[str, Peer]:
    module, _, function = text.partition(":")
    if not (module and function):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form module:function")
    try:
        return text, getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise argparse.ArgumentTypeError(f"{text}: {error}") from None


def _threads(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 4096):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 4096")
    return int(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m firtune.peers", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="+", metavar="WORKLOADS", help="files, or names of bundled suites")
    add("--device", metavar="cpu|cuda[:N]", help="default: the GPU if there is one")
    add("--table", help="the dispatch table; default: FIRTUNE_TABLE")
    add("--only", action="append", default=[], metavar="GLOB", help="the workloads whose names match")
    add("--threads", type=_threads, metavar="N", help="for every contender on the CPU; default: PyTorch's")
    add("--dtype", choices=_capi.DTYPES, help="run every workload in this type")
    add("--peer", type=_peer, action="append", default=[], metavar="MODULE:FUNCTION", help="one more peer")
    add("-o", "--output", type=Path, metavar="RESULTS", help="also write JSON, which `firtune report` draws")
    arguments = parser.parse_args()
    if output := arguments.output:
        if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
            parser.error(f"{output} cannot be written")
        read = [*arguments.workloads, arguments.table or os.environ.get("FIRTUNE_TABLE", "")]
        if output.resolve() in [Path(one).resolve() for one in read]:
            parser.error(f"{output} is an input; name another output")
    return arguments


def _tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _hold_all(workloads: Sequence[_workloads.Workload], peers: dict[str, Peer]) -> list[_contest.Contest]:
    """Leaves out, by name, those that cannot run."""
    contests = []
    for index, workload in enumerate(workloads):
        name = workload["name"]
        _tell(f"[{index + 1}/{len(workloads)}] {name}")
        if min(workload.get("strides", [0])) < 0 or workload["shape"][0] == 0:
            _tell(f"firtune: skipped {name}: it is empty, or has negative strides, which PyTorch lacks.")
            continue
        try:
            contests.append(_contest.hold(workload, peers))
        except (MemoryError, torch.cuda.OutOfMemoryError):
            _tell(f"firtune: skipped {name}: it is too big for this device.")
        torch.cuda.empty_cache()  # a graph's memory serves no other graph
    return contests


def main() -> int:
    arguments = _arguments()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot spell
    if arguments.table:
        os.environ["FIRTUNE_TABLE"] = arguments.table
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    workloads, identity = _workloads.load(arguments.workloads, arguments.only, arguments.device)
    if arguments.dtype:
        workloads = [_workloads.in_type(workload, arguments.dtype) for workload in workloads]
    device = torch.device(workloads[0]["device"])
    if device.type == "cuda":
        if not torch.cuda.is_available():
            _tell("firtune: this PyTorch cannot use the GPU. Install one that can, or give --device cpu.")
            return _NO_VERDICT
        torch.cuda.set_stream(torch.cuda.Stream(device))  # type: ignore[no-untyped-call]
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False

    peers = {**BUILT_IN, **dict(arguments.peer)}
    contests = _hold_all(workloads, peers)
    threads = f", {torch.get_num_threads()} thread(s)" if device.type == "cpu" else ""
    print(f"On {identity['name']}{threads}, with PyTorch {torch.__version__}:")
    print(_output.as_text(contests, list(peers)), end="")
    if arguments.output:
        context = {
            "device": identity["name"] + threads,
            "toolchain": f"{identity['toolchain']}, PyTorch {torch.__version__}",
            "firtune": _capi.library().firtune_version().decode(),
            "table": os.environ.get("FIRTUNE_TABLE", ""),
            "date": datetime.datetime.now().astimezone().isoformat(timespec="seconds"),
            "command": "python -m firtune.peers " + shlex.join(sys.argv[1:]),
        }
        arguments.output.write_text(json.dumps(_output.as_json(contests, list(peers), context), indent=1))

    failures = [
        f"firtune: {name} on {contest.workload['name']}: {showing.failure}"
        for contest in contests
        for name, showing in contest.peers.items()
        if showing.failure
    ]
    for failure in failures:
        _tell(failure)
    return _CHECK_FAILED if failures else _NO_VERDICT if len(contests) < len(workloads) else _FINE


if __name__ == "__main__":
    sys.exit(main())
