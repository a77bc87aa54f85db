"""Times BigVGAN's 24 kHz generator, with random weights, as it is and after firtune.torch.fuse.

    python experiments/pytorch/vocoder.py CHECKOUT [--kernel]

CHECKOUT is NVIDIA/BigVGAN, which must be importable. With --kernel, the checkout's own CUDA kernel generates
too. The status is 1 unless the results agree.
"""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path
from typing import Any

import firtune.torch
import torch
from steps import distance, flat, gpu_times

FRAMES = 938  # ten seconds
TRAINING_SHAPE = 4, 100, 256  # 65,536 samples


def train(model: Any, mel: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return torch.autograd.grad(model(mel).square().mean(), list(model.parameters()))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--kernel", action="store_true")
    options = parser.parse_args()
    sys.path.insert(0, str(options.checkout))
    bigvgan = importlib.import_module("bigvgan")

    def generator(use_cuda_kernel: bool) -> Any:
        torch.manual_seed(0)
        settings = bigvgan.load_hparams_from_json(
            options.checkout / "configs/bigvgan_v2_24khz_100band_256x.json"
        )
        return bigvgan.BigVGAN(settings, use_cuda_kernel)

    models = {"pytorch": generator(False), "firtune": generator(False)}
    print(f"fused {len(firtune.torch.fuse(models['firtune']))} modules")
    mel = torch.randn(TRAINING_SHAPE, device="cuda")
    gradients = []
    for name, model in models.items():
        model.cuda()
        torch.cuda.reset_peak_memory_stats()
        times = gpu_times(lambda: train(model, mel))  # noqa: B023
        print(f"training, {name}: {times}, {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB")
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            gradients.append(flat(train(model, mel[:1, :, :32])).cpu())
        model.cpu()

    if options.kernel:
        models["its own kernel"] = generator(True)
    mel = torch.randn(1, TRAINING_SHAPE[1], FRAMES, device="cuda")
    sounds = []
    with torch.no_grad():
        for name, model in models.items():
            model.cuda().remove_weight_norm()
            print(f"generating, {name}: {gpu_times(lambda: model(mel))}")  # noqa: B023
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                sounds.append(flat([model(mel)]))

    distances = distance(sounds[1], sounds[0]), distance(gradients[1], gradients[0])
    print("without TF32, the sound differs by {:.2g} and the gradients by {:.2g}".format(*distances))
    return 0 if max(distances) < 1e-3 else 1


if __name__ == "__main__":
    sys.exit(main())
