"""Takes a training step with a checkout's own networks and losses, on its reference path and on firtune.

The checkout is NVlabs/stylegan3 or rosinality/stylegan2-pytorch. Nothing is built. Each line gives the
distance from the reference path in float32, in the 2-norm. A sample within a rounding of zero may take either
slope, so gradients agree less closely than images. The status is 1 unless firtune agrees to 1e-2 in float32,
and with float16 layers is at most 1.25 times as far off as the reference path, as a geometric mean.
"""

from __future__ import annotations

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from checkouts import CONFIGURATIONS, generator, import_anew
from firtune.compat._hook import STYLEGAN3_MODULES
from steps import distance, flat

Results = dict[str, torch.Tensor]


def gradient(network: Any, backward: Callable[[], object]) -> torch.Tensor:
    network.zero_grad()
    backward()
    return flat(torch.zeros_like(p) if p.grad is None else p.grad for p in network.parameters()).cpu()


def nvlabs_step(options: Any, configuration: str, with_firtune: bool, float16: bool) -> Results:
    names = ["training.loss", "training.networks_stylegan2", "training.networks_stylegan3"]
    modules = import_anew(options.checkout, [*names, *STYLEGAN3_MODULES], with_firtune)
    for name in [] if with_firtune else STYLEGAN3_MODULES:
        modules[name]._init = lambda: False  # it then takes its reference path
    size, device = options.resolution, options.device
    g = generator(modules, configuration, size, 1 / 8).to(device)
    d = modules["training.networks_stylegan2"].Discriminator(0, size, 3, channel_max=64).to(device)
    for module in *g.modules(), *d.modules():
        module.use_fp16 = float16 and getattr(module, "use_fp16", False)
    losses: list[torch.Tensor] = []
    modules["training.loss"].training_stats.report = lambda _, value: losses.append(value)
    loss = modules["training.loss"].StyleGAN2Loss(device, g, d, pl_weight=2)
    real, z = torch.randn(4, 3, size, size, device=device), torch.randn(4, 512, device=device)
    labels = z[:, :0]
    results = {"images": flat([g(z, labels)]).cpu()}
    for phase in "Gmain", "Greg", "Dmain", "Dreg":
        results[f"{phase} gradient"] = gradient(
            g if phase[0] == "G" else d,
            lambda: loss.accumulate_gradients(phase, real, labels, z, labels, 1, 0),  # noqa: B023
        )
    return {**results, "losses": flat(losses).cpu()}


def rosinality_step(options: Any, with_firtune: bool) -> Results:
    """Its reference path is the CPU's, so all random numbers are drawn there."""
    with mock.patch("torch.utils.cpp_extension.load"):
        model, train = import_anew(options.checkout, ["model", "train"], with_firtune).values()
    size, device = options.resolution, options.device if with_firtune else "cpu"
    torch.manual_seed(0)
    g, d = model.Generator(size, 512, 8).to(device), model.Discriminator(size).to(device)
    real, z = torch.randn(2, 3, size, size).to(device).requires_grad_(), torch.randn(2, 512).to(device)
    images, latents = g([z], return_latents=True, randomize_noise=False)
    with mock.patch("torch.randn_like", lambda x: torch.randn(x.shape).to(device)):
        losses = {
            "Gmain": train.g_nonsaturating_loss(d(images)),
            "Greg": train.g_path_regularize(images, latents, 0)[0],
            "Dmain": train.d_logistic_loss(d(real), d(images.detach())),
            "Dreg": train.d_r1_loss(d(real), real),
        }
    results = {"images": flat([images]).cpu(), "losses": flat(losses.values()).cpu()}
    for phase, loss in losses.items():
        results[f"{phase} gradient"] = gradient(
            g if phase[0] == "G" else d,
            lambda: loss.backward(retain_graph=True),  # noqa: B023
        )
    return results


def agrees(title: str, expected: Results, wide: Results, narrow: list[Results]) -> bool:
    """`narrow` has the reference path's results with float16 layers, and then firtune's; or nothing."""
    headings = ["firtune", "reference, float16", "firtune, float16"][: 1 + len(narrow)]
    print(f"{title:16}" + "".join(f"{heading:>20}" for heading in headings))
    rows = {name: [distance(one[name], value) for one in (wide, *narrow)] for name, value in expected.items()}
    for name, row in rows.items():
        print(f"{name:16}" + "".join(f"{value:20.1e}" for value in row))
    near = not narrow or statistics.geometric_mean(row[2] / row[1] for row in rows.values()) <= 1.25
    return near and all(row[0] <= 1e-2 for row in rows.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--resolution", type=int, default=64)
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # as in StyleGAN's training loop
    if (options.checkout / "op").exists():
        return (
            0
            if agrees("stylegan2", rosinality_step(options, False), rosinality_step(options, True), [])
            else 1
        )
    verdicts = []
    for configuration in CONFIGURATIONS:
        expected, wide, *narrow = [
            nvlabs_step(options, configuration, with_firtune, float16)
            for float16 in ([False, True] if options.device.type == "cuda" else [False])
            for with_firtune in (False, True)
        ]
        verdicts.append(agrees(configuration, expected, wide, narrow))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
