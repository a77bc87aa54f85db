"""Microseconds per call, over so many inputs that no call finds its data in a cache."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Call = Callable[[Tensor], Tensor]

_WORKING_SET = 256e6  # bytes
_MAX_REPEATS = 9
_GPU_WARM_UP = 0.1  # seconds, as are the next four
_GPU_REPLAY = 0.02
_GPU_TIMING = 0.03
_CPU_TIMING = 0.25
_CPU_TIME_LIMIT = 3.0


def count_of_inputs(bytes_per_call: int) -> int:
    return min(max(math.ceil(_WORKING_SET / bytes_per_call), 2), 512)


def microseconds(call: Call, inputs: Sequence[Tensor]) -> list[float]:
    """One figure per repetition. `call` has run before."""
    return (_on_gpu if inputs[0].is_cuda else _on_cpu)(call, inputs)


def _on_cpu(call: Call, inputs: Sequence[Tensor]) -> list[float]:
    """Wall time, with the output's allocation.

    Page faults can slow one call severalfold, so at least three are timed unless they take seconds.
    """
    seconds: list[float] = []
    while len(seconds) < max(len(inputs), _MAX_REPEATS):
        if sum(seconds) >= (_CPU_TIMING if len(seconds) >= 3 else _CPU_TIME_LIMIT):
            break
        x = inputs[len(seconds) % len(inputs)]
        start = time.perf_counter()
        call(x)
        seconds.append(time.perf_counter() - start)
    return [one * 1e6 for one in seconds]


def _device_seconds(work: Callable[[], object], repeats: int) -> list[float]:
    events = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]  # type: ignore[no-untyped-call]
    for event in events[:-1]:
        event.record()
        work()
    events[-1].record()
    events[-1].synchronize()
    return [events[i].elapsed_time(events[i + 1]) / 1e3 for i in range(repeats)]


def _on_gpu(call: Call, inputs: Sequence[Tensor]) -> list[float]:
    """Device time, from replays of a CUDA graph. The current stream is not the default one."""
    # A call so slow that caches cannot matter gets a shorter graph.
    once = _device_seconds(lambda: call(inputs[0]), 1)[0]
    if once > 0.001:
        inputs = inputs[: math.ceil(_GPU_REPLAY / once)]
    # torch.cuda.graph would run the garbage collector, which takes longer than the timing.
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    try:
        outputs = [call(x) for x in inputs]  # all kept, so that each has memory of its own
    finally:
        graph.capture_end()

    start = time.perf_counter()
    replay = _device_seconds(graph.replay, 1)[0]
    while time.perf_counter() - start < _GPU_WARM_UP:
        replay = _device_seconds(graph.replay, 1)[0]
    # The first replay is not counted: it keeps the GPU busy while the others are queued.
    repeats = min(math.ceil(_GPU_TIMING / replay), _MAX_REPEATS)
    return [one * 1e6 / len(outputs) for one in _device_seconds(graph.replay, 1 + repeats)[1:]]
