"""Loads the op, and registers its gradient."""

from __future__ import annotations

import sys
from collections.abc import Callable

import tensorflow as tf

from firtune import _paths
from firtune.build_tensorflow import op_library

if not op_library().exists():
    raise ImportError(
        f"firtune: the op has not been built for TensorFlow {tf.__version__}.\n"
        f"  Run this once: {sys.executable} -m firtune.build_tensorflow"
    )
_paths.export_nvrtc()
up_fir_dn2d: Callable[..., tf.Tensor] = tf.load_op_library(str(op_library())).up_fir_dn2d


def _transposed(op: tf.Operation, axis: str, length: int | None, taps: int) -> dict[str, int]:
    """The gradient's attributes along "x" or "y". Without a length, its result may be too long."""
    names = [f"up{axis}", f"down{axis}", f"pad{axis}0", f"pad{axis}1"]
    up, down, before, after = (op.get_attr(name) for name in names)
    unread = down - 1 if length is None else (length * up + before + after - taps) % down
    return dict(zip(names, [down, up, taps - before - 1, taps - after + unread - down - up + 1]))


def _gradient(op: tf.Operation, dy: tf.Tensor) -> tuple[tf.Tensor, None]:
    """The op again, so gradients of any order follow. The filter is a constant."""
    x, k = op.inputs
    _, height, width, _ = x.shape.with_rank(4)
    rows, columns = k.shape
    assert rows is not None and columns is not None
    attributes = {**_transposed(op, "y", height, rows), **_transposed(op, "x", width, columns)}
    dx = up_fir_dn2d(dy, tf.reverse(k, [0, 1]), **attributes)
    if height is None or width is None:
        dx = dx[:, : tf.shape(x)[1], : tf.shape(x)[2]]
    return dx, None


tf.RegisterGradient("UpFirDn2D")(_gradient)
