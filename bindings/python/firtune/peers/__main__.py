"""Times firtune beside the copy floor, PyTorch's own way and other peers, and checks that they agree."""

from __future__ import annotations

import argparse
import datetime
import importlib
import io
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import torch

from firtune import _capi, _paths
from firtune.peers import _comparison, _output, _workloads
from firtune.peers._contenders import BUILT_IN, OPERATORS, Peer

_OK, _CHECK_FAILED, _BAD_INPUT, _NO_VERDICT = 0, 1, 2, 3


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
    add(
        "--dtype",
        choices=[name for name in _capi.DTYPES if "float" in name],
        help="run every workload in this type",
    )
    add("--peer", type=_peer, action="append", default=[], metavar="MODULE:FUNCTION", help="one more peer")
    add("-o", "--output", type=Path, metavar="RESULTS", help="also write JSON, which `firtune report` draws")
    return parser.parse_args()


def _save(arguments: argparse.Namespace, text: str | None) -> None:
    """Writes the results through the program, which refuses the same paths as for `firtune bench`.

    Without text, it only checks the path.
    """
    inputs = [one for one in arguments.workloads if os.path.exists(one)]
    words = [f"--output={arguments.output}", *(["--check"] if text is None else []), "--", *inputs]
    # The output may be a descriptor that the shell opened, such as /dev/fd/3.
    done = subprocess.run([_paths.program(), "save", *words], input=(text or "").encode(), close_fds=False)
    if done.returncode != 0:
        raise SystemExit(_BAD_INPUT)


def _write(stream: TextIO | None, text: str) -> bool:
    """Returns False, and does not raise, where the stream is full or closed."""
    if stream is None:
        return False
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or Python tries again at exit
        return False
    return True


def _note(text: str) -> None:
    _write(sys.stderr, text + "\n")


def _compare_all(
    workloads: Sequence[_workloads.Workload], peers: dict[str, Peer]
) -> list[_comparison.Comparison]:
    """Skips the workloads that cannot run, and says which."""
    comparisons = []
    for index, workload in enumerate(workloads):
        name = workload["name"]
        _note(f"[{index + 1}/{len(workloads)}] {name}")
        if min(workload.get("strides", [0])) < 0 or workload["shape"][0] == 0:
            _note(f"firtune: skipped {name}: it is empty, or has negative strides, which PyTorch lacks.")
            continue
        try:
            comparisons.append(_comparison.compare(workload, peers))
        except (MemoryError, torch.cuda.OutOfMemoryError):
            _note(f"firtune: skipped {name}: it is too big for this device.")
        torch.cuda.empty_cache()  # the next CUDA graph cannot reuse this one's memory
    return comparisons


def main() -> int:
    arguments = _arguments()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot spell
    if arguments.output:
        _save(arguments, None)
    if arguments.table:
        os.environ["FIRTUNE_TABLE"] = arguments.table
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    workloads, identity = _workloads.load(arguments.workloads, arguments.only, arguments.device)
    if left_out := sorted({workload["op"] for workload in workloads} - set(OPERATORS)):
        _note(f"firtune: {', '.join(left_out)} is left out, since no peer has it apart from its forward.")
        workloads = [workload for workload in workloads if workload["op"] in OPERATORS]
        if not workloads:
            return _NO_VERDICT
    if arguments.dtype:
        workloads = [_workloads.with_dtype(workload, arguments.dtype) for workload in workloads]
    device = torch.device(workloads[0]["device"])
    if device.type == "cuda":
        if not torch.cuda.is_available():
            _note("firtune: this PyTorch cannot use the GPU. Install one that can, or give --device cpu.")
            return _NO_VERDICT
        torch.cuda.set_stream(torch.cuda.Stream(device))  # type: ignore[no-untyped-call]
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False

    peers = {**BUILT_IN, **dict(arguments.peer)}
    comparisons = _compare_all(workloads, peers)
    threads = f", {torch.get_num_threads()} thread(s)" if device.type == "cpu" else ""
    heading = f"On {identity['name']}{threads}, with PyTorch {torch.__version__}:\n"
    printed = _write(sys.stdout, heading + _output.as_text(comparisons, list(peers)))
    if not printed:
        _note("firtune: standard output could not be written.")
    if arguments.output:
        context = {
            "device": identity["name"] + threads,
            "toolchain": f"{identity['toolchain']}, PyTorch {torch.__version__}",
            "firtune": _capi.library().firtune_version().decode(),
            "table": os.environ.get("FIRTUNE_TABLE", ""),
            "date": datetime.datetime.now().astimezone().isoformat(timespec="seconds"),
            "command": "python -m firtune.peers " + shlex.join(sys.argv[1:]),
        }
        _save(arguments, json.dumps(_output.as_json(comparisons, list(peers), context), indent=1))

    failures = [
        f"firtune: {name} on {comparison.workload['name']}: {measurement.failure}"
        for comparison in comparisons
        for name, measurement in comparison.peers.items()
        if measurement.failure
    ]
    for failure in failures:
        _note(failure)
    if failures:
        return _CHECK_FAILED
    return _BAD_INPUT if not printed else _NO_VERDICT if len(comparisons) < len(workloads) else _OK


if __name__ == "__main__":
    sys.exit(main())
