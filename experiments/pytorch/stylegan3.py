"""Times the generators of NVlabs/stylegan3 with random weights, as they are and on firtune.

On a GPU, the checkout builds its extensions, and the layers of the suite filtered_lrelu are timed alone too,
as the sums of their kernels. On the CPU, -T generates one image at 256 by 256.
"""

from __future__ import annotations

import argparse
import json
import statistics
import timeit
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from checkouts import generator, import_anew, register_extensions
from steps import device_milliseconds, distance, flat, gpu_times

SUITE = Path(__file__).resolve().parents[2] / "workloads/filtered_lrelu.json"
OPERATOR = "torch_utils.ops.filtered_lrelu"


def load(checkout: Path, with_firtune: bool) -> dict[str, Any]:
    return import_anew(checkout, ["training.networks_stylegan3", OPERATOR], with_firtune)


def run(function: Callable[[], torch.Tensor], varied: list[Any], dy: torch.Tensor | None) -> torch.Tensor:
    """With the backward, if there is a `dy`."""
    with torch.set_grad_enabled(dy is not None):
        y = function()
    if dy is not None:
        torch.autograd.grad(y, varied, dy, allow_unused=True)
    return y.detach()


def time_layers(checkout: Path) -> None:
    sides = [load(checkout, with_firtune) for with_firtune in (False, True)]
    ratios = defaultdict(list)
    print(f"{'us':10}{'extension':>12}{'firtune':>12}{'with the backward':>20}{'firtune':>12}")
    for layer in json.loads(SUITE.read_text())["workloads"]:
        if layer["op"] != "filtered_lrelu" or layer.get("state"):
            continue
        dtype = getattr(torch, layer["dtype"])
        x = torch.randn(layer["shape"], device="cuda", dtype=dtype, requires_grad=True)
        b = torch.randn(x.shape[1], device="cuda", dtype=dtype, requires_grad=True)
        fu, fd = (torch.rand(layer[f"{step}_filter_shape"], device="cuda") for step in ("up", "down"))
        fields = {key: layer[key] for key in ("up", "down", "padding", "gain", "slope", "clamp")}
        calls = [
            partial(side[OPERATOR].filtered_lrelu, x, fu / fu.sum(), fd / fd.sum(), b, **fields)
            for side in sides
        ]
        results = [run(call, [], None) for call in calls]
        assert distance(results[1].float(), results[0].float()) < 2e-3, layer["name"]
        times = []
        for step, dy in ("forward", None), ("with the backward", results[0]):
            times += [1000 * device_milliseconds(partial(run, call, [x, b], dy)) for call in calls]
            ratios[layer["dtype"], step].append(times[-2] / times[-1])
        print("{:10}{:12.1f}{:12.1f}{:20.1f}{:12.1f}".format(layer["name"], *times))
    for (dtype, step), found in sorted(ratios.items()):
        mean = statistics.geometric_mean(found)
        print(f"{dtype}, {step}: {mean:.2f} times as fast, and at least {min(found):.2f}")


def time_generators(checkout: Path) -> None:
    z = torch.randn(4, 512, device="cuda")
    for configuration in "stylegan3-t", "stylegan3-r":
        images = []
        for name in "extensions", "firtune":
            model = generator(load(checkout, name == "firtune"), configuration, 1024).cuda()
            call = partial(run, partial(model, z, None), list(model.parameters()))
            images.append(call(None).cpu())
            # The first backward leaves cuBLAS a workspace, which would count against one side.
            call(images[0].cuda())
            for step, dy in ("generating", None), ("with the backward", images[0].cuda()):
                torch.cuda.reset_peak_memory_stats()
                times = gpu_times(partial(call, dy))
                peak = torch.cuda.max_memory_allocated() / 2**20
                print(f"{configuration}, {name}, {step}: {times}, {peak:.0f} MiB")
            del dy
        print(f"{configuration}: the images differ by {distance(images[1], images[0]):.1e}")


def time_on_the_cpu(checkout: Path) -> None:
    z, images = torch.randn(1, 512), []
    for name in "its own path", "firtune":
        call = partial(
            run, partial(generator(load(checkout, name == "firtune"), "stylegan3-t", 256), z, None), [], None
        )
        images.append(flat([call()]))
        print(f"{name}: {statistics.median(timeit.repeat(call, number=1, repeat=3)):.2f} s")
    print(f"the images differ by {distance(images[1], images[0]):.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    options = parser.parse_args()
    if options.device == "cpu":
        time_on_the_cpu(options.checkout)
    else:
        register_extensions()
        time_layers(options.checkout)
        time_generators(options.checkout)


if __name__ == "__main__":
    main()
