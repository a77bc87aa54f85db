"""Tells the library and the program where the NVRTC of this Python environment is."""

from __future__ import annotations

import os
import sys
from pathlib import Path

# Under a folder of packages: NVIDIA's for CUDA 13 and 12, on which PyTorch and the extra depend; then the
# copy that some builds of PyTorch hold, with a hash in its name.
_IN_PACKAGES = (
    "nvidia/cu13/lib/libnvrtc.so.13",
    "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "torch/lib/libnvrtc.so.1[23]",
    f"torch/lib/libnvrtc-{'[0-9a-f]' * 8}.so.1[23]",
)
_IN_CONDA = "lib/libnvrtc.so.1[23]"


def announce() -> None:
    """Sets FIRTUNE_NVRTC, unless the user has. Nothing is opened before the first GPU plan."""
    if os.environ.get("FIRTUNE_NVRTC"):
        return
    folders = [Path(folder).absolute() for folder in sys.path if folder]
    found = [path for folder in folders for pattern in _IN_PACKAGES for path in folder.glob(pattern)]
    found += Path(sys.prefix).glob(_IN_CONDA)
    # The empty last item stands for the usual places, in case none of these suits the card and the driver.
    os.environ["FIRTUNE_NVRTC"] = "".join(f"{path}:" for path in found)
