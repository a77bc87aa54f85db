"""DINOv2 with random weights, with and without firtune.torch.patch(): loss, gradients and step time.

The model is ViT-S/14 from `transformers`, made for 518 pixels and run at another size, so that it resizes
its position embeddings at every step. In float32 the two must agree to 1e-4.
"""

from __future__ import annotations

import argparse
import importlib
import sys

import firtune.torch
import torch
from steps import distance, flat, print_step_times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    transformers = importlib.import_module("transformers")
    torch.backends.cudnn.allow_tf32 = False

    torch.manual_seed(0)
    config = transformers.Dinov2Config(image_size=518, patch_size=14, hidden_size=384, num_attention_heads=6)
    model = transformers.Dinov2Model(config).to(options.device)
    images = torch.randn(options.batch, 3, options.size, options.size, device=options.device)
    targets = torch.randn(options.batch, 384, device=options.device)

    def step() -> dict[str, list[torch.Tensor | None]]:
        model.zero_grad()
        loss = (model(images).pooler_output - targets).square().mean()
        loss.backward()
        return {
            "loss": [loss],
            "all gradients": [one.grad for one in model.parameters()],
            "the position embeddings' gradient": [model.embeddings.position_embeddings.grad[:, 1:]],
        }

    def patched_step() -> dict[str, list[torch.Tensor | None]]:
        with firtune.torch.patch():
            return step()

    expected, ours = step(), patched_step()
    distances = {name: distance(flat(ours[name]), flat(expected[name])) for name in expected}
    for name, value in distances.items():
        print(f"{name}: {value:.1e} apart")
    print_step_times({"PyTorch": step, "firtune": patched_step}, options.device, options.rounds)
    return 0 if all(value <= 1e-4 for value in distances.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
