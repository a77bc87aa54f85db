"""Counts a process's calls, and prints them when it ends."""

from __future__ import annotations

import atexit
import multiprocessing.util
import os
import sys
from collections import Counter

from firtune.torch import _explain

_REASONS = {
    _explain.NOT_COVERED: "firtune has no kernel for this mode, rank, type or kind of tensor",
    _explain.OTHER_VALUES: "firtune's values would differ",
    _explain.FASTER: "PyTorch is faster here",
}


class Report:
    def __init__(self, replaced: dict[str, str]) -> None:
        self.replaced = replaced
        self.counts: Counter[tuple[str, str]] = Counter()

    def start(self) -> None:
        _explain.listeners[self] = self.count
        atexit.register(self.print)
        os.register_at_fork(after_in_child=self.counts.clear)
        multiprocessing.util.register_after_fork(self, Report._print_when_a_worker_ends)

    def _print_when_a_worker_ends(self) -> None:
        """A forked worker skips atexit."""
        atexit.unregister(self.print)
        multiprocessing.util.Finalize(None, self.print, exitpriority=0)

    def count(self, call: _explain.Explanation) -> None:
        if call.kernel == "pytorch":
            outcome = f"handed back: {_REASONS[call.match]}"
        else:
            outcome = f"served by {call.kernel.partition(':')[0]}"
        self.counts[call.operator, f"on {call.device.type}, {outcome}"] += 1

    def print(self) -> None:
        if not self.counts and multiprocessing.parent_process():
            return
        lines = [f"firtune: the calls of process {os.getpid()}"]
        lines += [f"{count:>10}  {name} {outcome}" for (name, outcome), count in sorted(self.counts.items())]
        lines += [] if self.counts else ["  none was of an operator that firtune has"]
        lines += [f"  {drop_in} stood in for {name}" for name, drop_in in sorted(self.replaced.items())]
        sys.stderr.write("\n".join(lines) + "\n")
