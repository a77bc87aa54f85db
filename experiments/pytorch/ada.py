"""Counts the workloads that FIRTUNE_RECORD collects from ADA augmentation, whose sizes change at every step.

The pipeline is that of a checkout of NVlabs/stylegan3, with all its geometric transformations. Their
probability rises from 0 to 1, and every step has a backward.
"""

from __future__ import annotations

import argparse
import importlib
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import torch
from firtune.compat import stylegan3


def augment(options: argparse.Namespace) -> None:
    sys.path.insert(0, options.checkout)
    stylegan3.install()
    geometric = dict.fromkeys(["xflip", "rotate90", "xint", "scale", "rotate", "aniso", "xfrac"], 1)
    pipeline = importlib.import_module("training.augment").AugmentPipe(**geometric).to(options.device)
    torch.manual_seed(0)
    shape = options.batch, 3, options.resolution, options.resolution
    images = torch.randn(shape, device=options.device, requires_grad=True)
    for step in range(options.steps):
        pipeline.p.fill_(step / options.steps)
        pipeline(images).square().sum().backward()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout")
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--resolution", type=int, default=256)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "ada.json")
        os.environ["FIRTUNE_RECORD"] = str(record)
        # The record is whole once its process has ended.
        process = multiprocessing.get_context("fork").Process(target=augment, args=(options,))
        process.start()
        process.join()
        if process.exitcode != 0:
            return 1
        workloads = json.loads(record.read_text())["workloads"]
    print(f"{len(workloads)} workloads from {sum(one['calls'] for one in workloads)} calls")
    return 0


if __name__ == "__main__":
    sys.exit(main())
