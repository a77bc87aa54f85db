"""What the model benchmarks share: the distance between two results, and step times taken in turns."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable, Mapping

import torch


def flat(tensors: Iterable[torch.Tensor | None]) -> torch.Tensor:
    return torch.cat([one.detach().flatten().double() for one in tensors if one is not None])


def distance(result: torch.Tensor, expected: torch.Tensor) -> float:
    """In the 2-norm, as a share of `expected`."""
    return float((result - expected).norm() / expected.norm())


def device_milliseconds(call: Callable[[], object]) -> float:
    """The sum of the GPU's kernels, after a warm-up."""
    call()
    times = []
    for _ in range(3):
        torch.cuda.synchronize()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            call()
            torch.cuda.synchronize()
        times.append(sum(event.self_device_time_total for event in profile.key_averages()) / 1000)
    return float(statistics.median(times))


def wall_milliseconds(call: Callable[[], object], repeats: int, device: torch.device) -> float:
    """Of one call in a loop."""
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return (time.perf_counter() - start) * 1000 / repeats


def gpu_times(call: Callable[[], object]) -> str:
    """The kernels' time, and the wall time of a call in a loop."""
    device = device_milliseconds(call)
    walls = [wall_milliseconds(call, 3, torch.device("cuda")) for _ in range(3)]
    return f"{device:.1f} ms on the device, {statistics.median(walls):.1f} ms of wall time"


def print_step_times(steps: Mapping[str, Callable[[], object]], device: torch.device, rounds: int) -> None:
    """Wall time. A round is five steps, and the first round is a warm-up."""
    milliseconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(1 + rounds):
        for name, step in steps.items():
            milliseconds[name].append(wall_milliseconds(step, 5, device))
    for name, (_, *times) in milliseconds.items():
        print(f"{name}: {statistics.median(times):.2f} ms a step ({min(times):.2f} to {max(times):.2f})")
        if device.type == "cuda":
            print(f"{name}: {device_milliseconds(steps[name]):.2f} ms on the device")
