"""Times a 3-D segmentation network with random weights on a GPU, with and without patch().

It has the layout of SegResNet (Myronenko, 2018): a residual encoder, and a decoder that doubles the volume
three times by trilinear interpolation. The status is 1 unless the results agree.
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from functools import partial

import firtune.torch
import torch
from steps import distance, flat, gpu_times
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for _ in range(2):
            self.body.append(nn.GroupNorm(8, channels)).append(nn.ReLU())
            self.body.append(nn.Conv3d(channels, channels, 3, padding=1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)  # type: ignore[no-any-return]


class Level(nn.Module):
    """One resolution, with all the lower ones inside it. `blocks` are the encoder's, from here down."""

    def __init__(self, channels: int, blocks: list[int]) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*(Residual(channels) for _ in range(blocks[0])))
        self.lower = None
        if len(blocks) > 1:
            self.lower = nn.Sequential(
                nn.Conv3d(channels, 2 * channels, 3, stride=2, padding=1, bias=False),
                Level(2 * channels, blocks[1:]),
                nn.Conv3d(2 * channels, channels, 1, bias=False),
                nn.Upsample(scale_factor=2, mode="trilinear"),
            )
            self.decoder = Residual(channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.encoder(x)
        return x if self.lower is None else self.decoder(x + self.lower(x))  # type: ignore[no-any-return]


def infer(model: nn.Module, scan: Tensor) -> Tensor:
    with torch.no_grad(), torch.autocast("cuda"):
        return model(scan)  # type: ignore[no-any-return]


def train(model: nn.Module, scan: Tensor, autocast: bool = True) -> tuple[Tensor, ...]:
    with torch.autocast("cuda", enabled=autocast):
        loss = model(scan).float().square().mean()
    return loss, *torch.autograd.grad(loss, list(model.parameters()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=128, help="of the volume; a multiple of 8")
    parser.add_argument("--batch", type=int, default=2)
    parser.add_argument("--channels", type=int, default=32, help="at the full resolution")
    options = parser.parse_args()
    torch.manual_seed(0)
    channels = options.channels
    model = nn.Sequential(
        nn.Conv3d(4, channels, 3, padding=1), Level(channels, [1, 2, 2, 4]), nn.Conv3d(channels, 3, 1)
    ).cuda()
    scan = torch.randn(options.batch, 4, *[options.side] * 3, device="cuda")

    results = []
    for name in "pytorch", "firtune":
        with firtune.torch.patch() if name == "firtune" else contextlib.nullcontext():
            print(f"inference, {name}: {gpu_times(partial(infer, model, scan))}")
            print(f"training, {name}: {gpu_times(partial(train, model, scan))}")
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                results.append(flat(train(model, scan[:1], autocast=False)))
    difference = distance(results[1], results[0])
    print(f"in float32, the loss and the gradients differ by {difference:.2g}")
    return 0 if difference < 1e-3 else 1


if __name__ == "__main__":
    sys.exit(main())
