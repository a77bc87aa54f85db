"""Compiles the TensorFlow op, whose ABI is that of one release of TensorFlow, for the one that is installed.

The result lies beside libfirtune. $CXX names the compiler.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import tensorflow as tf

from firtune import _paths

_PREFIX = _paths.library().parent.parent
_SOURCE = _PREFIX / "share/tensorflow/upfirdn_2d.cpp"


def op_library() -> Path:
    """Where the op for this TensorFlow and this firtune is, once it is built."""
    flags = [flag for flag in tf.sysconfig.get_compile_flags() if not flag.startswith("-I")]
    sources = b"".join(path.read_bytes() for path in sorted(_SOURCE.parent.iterdir()))
    key = hashlib.sha256(sources + " ".join(flags).encode()).hexdigest()[:12]
    return _paths.library().with_name(f"tensorflow-{tf.__version__}-{key}.so")


def _build(target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        built = Path(scratch, target.name)
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        # NDEBUG, so that TensorFlow's inline functions are as in its own build.
        options = ["-shared", "-fPIC", "-O1", "-DNDEBUG", "-w", *tf.sysconfig.get_compile_flags()]
        libraries = [str(_paths.library()), "-Wl,-rpath,$ORIGIN", *tf.sysconfig.get_link_flags()]
        command = [
            *compiler,
            *options,
            f"-I{_PREFIX / 'include'}",
            str(_SOURCE),
            "-o",
            str(built),
            *libraries,
        ]
        subprocess.run(command, check=True)
        built.replace(target)


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser("python -m firtune.build_tensorflow", description=__doc__).parse_args(arguments)
    target = op_library()
    try:
        if not target.exists():
            _build(target)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"firtune: the TensorFlow op was not built: {error}\n"
            f"  It needs a C++17 compiler (c++, or $CXX), and the right to write to {target.parent}."
        )
    print(f"The op for TensorFlow {tf.__version__} is {target}")


if __name__ == "__main__":
    main(sys.argv[1:])
