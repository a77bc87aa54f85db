"""Has Python import a drop-in module in place of another project's. It imports none before that."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

# From a module's name and the folders of its package, the drop-in that replaces it, or None.
Rule = Callable[[str, Sequence[str]], "str | None"]

STYLEGAN3_MODULES = [f"torch_utils.ops.{name}" for name in ("upfirdn2d", "bias_act", "filtered_lrelu")]

# The source that a module of rosinality's builds. Projects copy that package under many names.
_ROSINALITY_KERNELS = {"upfirdn2d": "upfirdn2d_kernel.cu", "fused_act": "fused_bias_act_kernel.cu"}
_BASICSR_MODULES = "basicsr.ops.upfirdn2d.upfirdn2d", "basicsr.ops.fused_act.fused_act"
_MMCV_MODULES = [
    f"mmcv.ops.{name}" for name in ("upfirdn2d", "bias_act", "filtered_lrelu", "fused_bias_leakyrelu")
]


def stylegan3_rule(name: str, _folders: Sequence[str]) -> str | None:
    return "stylegan3" if ".".join(name.split(".")[-3:]) in STYLEGAN3_MODULES else None


def any_project_rule(name: str, folders: Sequence[str]) -> str | None:
    if name in _BASICSR_MODULES:
        return "basicsr"
    if name in _MMCV_MODULES:
        return "mmcv1" if sys.modules["mmcv"].__version__.startswith("1.") else "mmcv"
    kernel = _ROSINALITY_KERNELS.get(name.rpartition(".")[2])
    if kernel and any(Path(folder, kernel).exists() for folder in folders):
        return "rosinality"
    return stylegan3_rule(name, folders)


class _Importer(Loader):
    """Unlike an entry in sys.modules, an import hook has Python bind the module in its parent package."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.replaced: dict[str, str] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        drop_in = self.rule(name, path or ())
        if drop_in is None:
            return None
        self.replaced[name] = f"firtune.compat.{drop_in}"
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.replaced[module.__name__])


def install(rule: Rule) -> dict[str, str]:
    """Gives the modules that the rule has replaced, with their drop-ins. More come as they are imported."""
    for finder in sys.meta_path:
        if isinstance(finder, _Importer) and finder.rule is rule:
            return finder.replaced
    importer = _Importer(rule)
    sys.meta_path.insert(0, importer)
    return importer.replaced
