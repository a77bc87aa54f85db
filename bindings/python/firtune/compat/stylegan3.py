"""In place of torch_utils/ops/upfirdn2d.py of NVlabs/stylegan3 and NVlabs/stylegan2-ada-pytorch.

A padding of two numbers is (x, y). Either `impl` runs firtune.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from torch import Tensor

import firtune.torch
from firtune.torch import setup_filter
from firtune.torch._upfirdn2d import filter_size, sides

__all__ = ["downsample2d", "filter2d", "install", "setup_filter", "upfirdn2d", "upsample2d"]

# StyleGAN's other files import these.
_parse_padding = sides
_get_filter_size = filter_size

_REPLACED = "torch_utils.ops.upfirdn2d"


class _Importer(Loader):
    """An import hook. Unlike an entry in sys.modules, it has Python bind the module in its parent package."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == _REPLACED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[_REPLACED] = sys.modules[__name__]


def install() -> None:
    """Makes this module `torch_utils.ops.upfirdn2d`. Call it before StyleGAN's code is imported."""
    if sys.modules.get(_REPLACED) not in (None, sys.modules[__name__]):
        raise RuntimeError(
            f"firtune: {_REPLACED} is already imported, and its users would keep it.\n"
            "  Call install() before importing StyleGAN's code, or loading one of its networks."
        )
    if not any(isinstance(finder, _Importer) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Importer())


def _check(impl: str) -> None:
    if impl not in ("cuda", "ref"):
        raise ValueError(f"firtune: impl is {impl!r}; expected 'cuda' or 'ref'.")


def upfirdn2d(
    x: Tensor,
    f: Tensor | None,
    up: int | Sequence[int] = 1,
    down: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.upfirdn2d(x, f, up, down, padding, flip_filter, gain)


def filter2d(
    x: Tensor,
    f: Tensor | None,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.filter2d(x, f, padding, flip_filter, gain)


def upsample2d(
    x: Tensor,
    f: Tensor | None,
    up: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.upsample2d(x, f, up, padding, flip_filter, gain)


def downsample2d(
    x: Tensor,
    f: Tensor | None,
    down: int | Sequence[int] = 2,
    padding: int | Sequence[int] = 0,
    flip_filter: bool = False,
    gain: float = 1,
    impl: str = "cuda",
) -> Tensor:
    _check(impl)
    return firtune.torch.downsample2d(x, f, down, padding, flip_filter, gain)
