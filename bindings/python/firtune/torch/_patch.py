"""Routes torch.nn.functional.interpolate through firtune.

The function stays the same object and gets other code. So a name, an attribute or a partial that was bound
to it earlier follows too, and pickle, __torch_function__ and torch.fx find the function that they know.
"""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from firtune.torch import _compiled, _pytorch
from firtune.torch._patched import interpolate as _firtune_interpolate

_lock = threading.Lock()
_open_patches: set[object] = set()


def patch() -> contextlib.AbstractContextManager[None]:
    """Speeds up `torch.nn.functional.interpolate` from now on, in all threads; in a `with`, until its end.

    `nn.Upsample` follows, and so does code that already holds the function under a name of its own.
    """
    return _Patch()


def interpolate(
    input: Any,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: Any,
    recompute_scale_factor: Any,
    antialias: Any,
) -> Any:
    """Lends its code, which then runs with the defaults and the globals of PyTorch's function."""
    return _firtune_interpolate(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )


class _Patch(contextlib.AbstractContextManager[None]):
    """Patches may end in any order. The last to end restores PyTorch's code."""

    def __init__(self) -> None:
        self.__enter__()

    def __enter__(self) -> None:
        function = _pytorch.function
        with _lock:
            _open_patches.add(self)
            function.__globals__["_firtune_interpolate"] = _firtune_interpolate
            function.__wrapped__ = _pytorch.interpolate  # where TorchScript and inspect look for the source
            function.__code__ = interpolate.__code__

    def __exit__(self, *exception: object) -> None:
        function = _pytorch.function
        with _lock:
            _open_patches.discard(self)
            if not _open_patches:
                function.__code__ = _pytorch.interpolate.__code__
                vars(function).pop("__wrapped__", None)
                _compiled.untag_caches()
