"""Imports a StyleGAN checkout twice in one process: as it is, and with firtune's drop-in modules."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

import torch
from firtune.compat import _hook
from torch.utils import cpp_extension

# As StyleGAN3's train.py sets them, but for the width.
CONFIGURATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "stylegan3-t": ("training.networks_stylegan3", {}),
    "stylegan3-r": ("training.networks_stylegan3", {"conv_kernel": 1, "use_radial_filters": True}),
    "stylegan2": ("training.networks_stylegan2", {"fused_modconv_default": "inference_only"}),
}


def import_anew(checkout: Path, names: list[str], with_firtune: bool) -> dict[str, Any]:
    """Later imports get other copies of the checkout's modules."""
    own = {path.stem for path in checkout.iterdir()}
    for name in [name for name in sys.modules if name.partition(".")[0] in own]:
        del sys.modules[name]
    finders = list(sys.meta_path)
    sys.path.insert(0, str(checkout.resolve()))
    if with_firtune:
        _hook.install(_hook.any_project_rule)
    try:
        return {name: importlib.import_module(name) for name in names}
    finally:
        sys.meta_path[:] = finders


def register_extensions() -> None:
    """The checkout imports each extension by name once it is built, but new PyTorch registers none."""
    build = cpp_extension.load

    def build_and_register(name: str, **options: Any) -> None:
        sys.modules[name] = build(name, **options)

    cpp_extension.load = build_and_register  # type: ignore[assignment]


def generator(modules: dict[str, Any], configuration: str, resolution: int, width: float = 1) -> Any:
    """Of NVlabs/stylegan3, with seeded weights."""
    module, options = CONFIGURATIONS[configuration]
    width *= 2 if configuration == "stylegan3-r" else 1
    torch.manual_seed(0)
    channels = {"channel_base": int(32768 * width), "channel_max": int(512 * width)}
    return modules[module].Generator(512, 0, 512, resolution, 3, **channels, **options)
