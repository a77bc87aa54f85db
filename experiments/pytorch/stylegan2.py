"""StyleGAN2 with random weights, with its own extensions and with firtune: losses, gradients and step time.

The networks are those of a checkout of NVlabs/stylegan3. In float32 the two must agree to 1e-3. With the
usual float16 layers, firtune may be at most twice as far from that result as the original is.
"""

from __future__ import annotations

import argparse
import importlib
import sys
from typing import Any

import torch
from checkouts import register_extensions
from firtune.compat import stylegan3
from steps import distance, flat, print_step_times
from torch.nn.functional import softplus


class Gan:
    def __init__(self, options: argparse.Namespace) -> None:
        networks = importlib.import_module("training.networks_stylegan2")
        torch.manual_seed(0)
        sizes = {"c_dim": 0, "img_resolution": options.resolution, "img_channels": 3}
        self.generator: Any = networks.Generator(
            z_dim=512, w_dim=512, fused_modconv_default="inference_only", **sizes
        ).to(options.device)
        self.discriminator: Any = networks.Discriminator(**sizes).to(options.device)
        self.latents = torch.randn(options.batch, 512, device=options.device)
        self.real = torch.randn(
            options.batch, 3, options.resolution, options.resolution, device=options.device
        )

    def step(self, float32: bool = False, r1: bool = False) -> dict[str, list[Any]]:
        """Both networks' losses and gradients, without the optimiser."""

        def fake() -> Any:
            return self.generator(self.latents, None, force_fp32=float32)

        def score(images: torch.Tensor) -> Any:
            return self.discriminator(images, None, force_fp32=float32)

        results: dict[str, list[Any]] = {}

        def add(name: str, loss: torch.Tensor, network: torch.nn.Module) -> None:
            results[f"{name} loss"] = [loss]
            results[f"{name} gradient"] = list(
                torch.autograd.grad(loss.mean(), list(network.parameters()), materialize_grads=True)
            )

        add("generator", softplus(-score(fake())), self.generator)
        with torch.no_grad():
            images = fake()
        add("discriminator", softplus(score(images)) + softplus(-score(self.real)), self.discriminator)
        if r1:
            real = self.real.detach().requires_grad_()
            (slope,) = torch.autograd.grad(score(real).sum(), real, create_graph=True)
            add("R1", slope.square().sum([1, 2, 3]), self.discriminator)
        return results

    def seeded_results(self, float32: bool) -> dict[str, torch.Tensor]:
        torch.manual_seed(1)
        return {name: flat(tensors) for name, tensors in self.step(float32, r1=True).items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout")
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--resolution", type=int, default=1024)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sys.path.insert(0, options.checkout)
    register_extensions()
    torch.backends.cudnn.allow_tf32 = False  # as in StyleGAN's training loop

    original = Gan(options)
    expected, rounded = original.seeded_results(True), original.seeded_results(False)
    for name in [name for name in sys.modules if name.split(".")[0] in ("torch_utils", "training")]:
        del sys.modules[name]
    stylegan3.install()
    ours = Gan(options)
    wide, narrow = ours.seeded_results(True), ours.seeded_results(False)

    agree = True
    print(
        f"{'from the original in float32':30}{'firtune':>10}{'original, float16':>20}{'firtune, float16':>20}"
    )
    for name, value in expected.items():
        a, b, c = (distance(results[name], value) for results in (wide, rounded, narrow))
        print(f"{name:30}{a:10.1e}{b:20.1e}{c:20.1e}")
        agree = agree and a <= 1e-3 and c <= max(2 * b, 1e-3)
    print_step_times({"original": original.step, "firtune": ours.step}, options.device, options.rounds)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
