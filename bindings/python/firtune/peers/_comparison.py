"""One workload: runs every contender, checks that they agree, and times them."""

from __future__ import annotations

import dataclasses
import statistics
import sys
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from firtune.peers import _bound, _timing, _workloads
from firtune.peers._contenders import BUILT_IN, Peer, Run, ours
from firtune.peers._workloads import Workload


@dataclasses.dataclass
class Measurement:
    """One contender's result on one workload."""

    times_us: list[float] = dataclasses.field(default_factory=list)  # empty where it failed
    inexact: bool = False  # it loses precision, in 16 bits or in a resize's positions
    failure: str = ""

    @property
    def time_us(self) -> float:
        return statistics.median(self.times_us)


@dataclasses.dataclass
class Comparison:
    workload: Workload
    floor: Measurement
    firtune: Measurement
    peers: dict[str, Measurement]  # without those that declined


def compare(workload: Workload, peers: Mapping[str, Peer]) -> Comparison:
    x, f = _workloads.random_operands(workload)
    run = ours(workload)
    expected = run(x, f)
    moved = (min(x.numel(), len(_workloads.memory_of(x))) + expected.numel()) * x.element_size()
    count = _timing.count_of_inputs(moved)
    floor = copy_floor(moved // 2, count, x.device)
    inputs = [x] + [_workloads.copy_of(x) for _ in range(count - 1)]

    def timed(run: Run) -> list[float]:
        return _timing.microseconds(lambda x: run(x, f), inputs)

    def measure_peer(peer: Peer) -> Measurement | None:
        run = peer(workload)
        if run is None:
            return None
        difference = _difference(run(x, f), expected)
        agrees = difference <= _tolerance(workload)
        if not (agrees or _agrees_in_float32(workload, peer, x, f)):
            allowed = _tolerance(workload)
            return Measurement(failure=f"differs from firtune by {difference:.2g}; {allowed:.2g} is allowed")
        miss = None if peer in BUILT_IN.values() else _bound.miss(workload, run)
        if miss and not _bound.rounding_explains(miss, workload, peer):
            return Measurement(failure=miss["reason"])
        return Measurement(timed(run), inexact=bool(miss) or not agrees)

    comparison = Comparison(workload, floor, Measurement(timed(run)), {})
    for name, peer in peers.items():
        try:
            measurement = measure_peer(peer)
        except NotImplementedError:
            continue
        except torch.cuda.OutOfMemoryError:
            print(f"firtune: {name} is left out: it ran out of memory.", file=sys.stderr)
            continue
        except Exception as error:  # one peer's fault does not end the run
            measurement = Measurement(failure=f"{type(error).__name__}: {error}")
        if measurement is not None:
            comparison.peers[name] = measurement
    return comparison


def copy_floor(size: int, count: int, device: torch.device) -> Measurement:
    """On a GPU, the faster of two: in a graph, the driver's copy takes a quarter longer at some lengths."""
    words = max(round(size / 4096), 1) * 1024
    sources = [torch.ones(words, dtype=torch.int32, device=device) for _ in range(count)]
    copies = []
    for copy in (torch.clone, torch.neg) if device.type == "cuda" else (torch.clone,):
        copy(sources[0])
        copies.append(Measurement(_timing.microseconds(copy, sources)))
    return min(copies, key=lambda one: one.time_us)


def _difference(y: Tensor, expected: Tensor) -> float:
    """The largest difference, as a share of the largest magnitude. NaN where either holds one."""
    if (y.shape, y.dtype) != (expected.shape, expected.dtype):
        raise ValueError(
            f"its result is {y.dtype} {list(y.shape)}; expected {expected.dtype} {list(expected.shape)}"
        )
    if y.dtype == torch.uint8:
        return float((y.short() - expected).abs_().max()) / 255
    largest = max(float(expected.max()), -float(expected.min()), torch.finfo(y.dtype).tiny)
    return float((y - expected).abs_().max()) / largest


def _tolerance(workload: Workload) -> float:
    """A few roundings in the tensor's type and many in the sum's. A resize also rounds its positions."""
    dtype = getattr(torch, workload["dtype"])
    if dtype == torch.uint8:
        return 0
    roundings = 64
    if workload["op"].startswith("interpolate"):
        roundings += 2 * max(*workload["shape"][2:], *_workloads.output_size(workload))
    return 4 * torch.finfo(dtype).eps + roundings * torch.finfo(torch.promote_types(dtype, torch.float32)).eps


def _agrees_in_float32(workload: Workload, peer: Peer, x: Tensor, f: Any) -> bool:
    """Tells a peer that sums in 16 bits from one that computes something else."""
    if x.element_size() != 2:
        return False
    wide, x_wide = _workloads.with_dtype(workload, "float32"), x.float()
    run = peer(wide)
    if run is None:
        return False
    right = run(x_wide, f)
    if not _difference(right, ours(wide)(x_wide, f)) <= _tolerance(wide):
        return False
    # The fault in 16 bits might be firtune's.
    return _difference(ours(workload)(x, f).float(), right) <= _tolerance(workload)
