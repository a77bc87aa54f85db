"""Routes torch.nn.functional.interpolate through firtune."""

from __future__ import annotations

import contextlib
from typing import Any

import torch

from firtune.torch._interpolate import interpolate

_functional: Any = torch.nn.functional


def patch() -> contextlib.AbstractContextManager[None]:
    """Replaces `torch.nn.functional.interpolate` from now on, in all threads; in a `with`, until its end.

    `nn.Upsample` follows. A module that has already imported the function by name keeps PyTorch's.
    """
    return _Patch()


class _Patch(contextlib.AbstractContextManager[None]):
    def __init__(self) -> None:
        self._before = _functional.interpolate
        _functional.interpolate = interpolate

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _functional.interpolate = self._before
