"""Sets up one process of firtune.run. PyTorch is left for the script to import, after its own set-up."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from firtune.compat import _hook

REPORT_VARIABLE = "FIRTUNE_RUN_REPORT"


def start() -> None:
    sys.meta_path.insert(0, _Patcher(_hook.install(_hook.any_project_rule)))


class _Patcher:
    """An import hook that calls patch() once PyTorch is imported.

    Where the import of firtune.torch is what imports PyTorch, it waits for the end of that.
    """

    def __init__(self, replaced: dict[str, str]) -> None:
        self.replaced = replaced
        self.searching = False
        self.loading = 0
        self.done = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in ("torch", "firtune.torch") or self.searching or self.done:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            spec.loader = _Watched(spec.loader, self)
        return spec

    def patch(self) -> None:
        self.done = True
        importlib.import_module("firtune.torch").patch()
        if os.environ.get(REPORT_VARIABLE):
            importlib.import_module("firtune.run._report").Report(self.replaced).start()


class _Watched(Loader):
    """Stands for a module's own loader until the module runs."""

    def __init__(self, loader: Any, patcher: _Patcher) -> None:
        self.loader, self.patcher = loader, patcher

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self.loader
        self.patcher.loading += 1
        try:
            self.loader.exec_module(module)
        finally:
            self.patcher.loading -= 1
        if not self.patcher.loading:
            self.patcher.patch()
