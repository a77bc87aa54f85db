"""The public functions: their arguments, filters and padding."""

from __future__ import annotations

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike, NDArray

from firtune.tensorflow._op import up_fir_dn2d


def upfirdn_2d(
    x: tf.Tensor,
    k: ArrayLike,
    upx: int = 1,
    upy: int = 1,
    downx: int = 1,
    downy: int = 1,
    padx0: int = 0,
    padx1: int = 0,
    pady0: int = 0,
    pady1: int = 0,
    impl: str = "cuda",
) -> tf.Tensor:
    """Inserts zeros, pads, convolves with the constant `[h, w]` array `k`, and drops samples.

    `x` is `[major, H, W, minor]`, in float32 or float16. Either `impl` runs firtune on x's device.
    """
    _check_choice("impl", impl, ("cuda", "ref"))
    taps = _constant(k).astype(np.float32)
    if taps.ndim != 2:
        raise ValueError(f"firtune: k has the shape {list(taps.shape)}; expected [h, w].")
    return up_fir_dn2d(
        x,
        taps,
        upx=upx,
        upy=upy,
        downx=downx,
        downy=downy,
        padx0=padx0,
        padx1=padx1,
        pady0=pady0,
        pady1=pady1,
    )


def filter_2d(
    x: tf.Tensor, k: ArrayLike, gain: float = 1, data_format: str = "NCHW", impl: str = "cuda"
) -> tf.Tensor:
    """Filters images and keeps their size. `k` is square or 1-D, and is scaled to sum to `gain`."""
    return _resample(x, k, 1, 1, gain, data_format, impl)


def upsample_2d(
    x: tf.Tensor,
    k: ArrayLike | None = None,
    factor: int = 2,
    gain: float = 1,
    data_format: str = "NCHW",
    impl: str = "cuda",
) -> tf.Tensor:
    """Enlarges images by `factor`, and scales their values by `gain`. Without `k`, it repeats pixels."""
    _check_factor(factor)
    return _resample(x, [1] * factor if k is None else k, factor, 1, gain * factor**2, data_format, impl)


def downsample_2d(
    x: tf.Tensor,
    k: ArrayLike | None = None,
    factor: int = 2,
    gain: float = 1,
    data_format: str = "NCHW",
    impl: str = "cuda",
) -> tf.Tensor:
    """Shrinks images by `factor`, and scales their values by `gain`. Without `k`, it averages pixels."""
    _check_factor(factor)
    return _resample(x, [1] * factor if k is None else k, 1, factor, gain, data_format, impl)


def _resample(
    x: tf.Tensor, k: ArrayLike, up: int, down: int, gain: float, data_format: str, impl: str
) -> tf.Tensor:
    _check_choice("data_format", data_format, ("NCHW", "NHWC"))
    x = tf.convert_to_tensor(x)
    if x.shape.rank not in (None, 4):
        raise ValueError(f"firtune: x has the shape {x.shape}; expected four axes, as {data_format}.")
    taps = _normalised(k) * gain
    before, after = (len(taps) + up - down) // 2, (len(taps) - up - down + 1) // 2

    def run(images: tf.Tensor) -> tf.Tensor:
        return upfirdn_2d(images, taps, up, up, down, down, before, after, before, after, impl)

    if data_format == "NHWC":
        return run(x)
    n, c, h, w = _lengths(x)
    y = run(tf.reshape(x, [n * c, h, w, 1]))
    return tf.reshape(y, [n, c, *_lengths(y)[1:3]])


def _lengths(images: tf.Tensor) -> list[int | tf.Tensor]:
    """Numbers where they are known while tracing, so that the result's shape is too."""
    return [
        tf.shape(images)[i] if known is None else known for i, known in enumerate(images.shape.with_rank(4))
    ]


def _constant(k: ArrayLike) -> NDArray[np.float64]:
    if tf.is_tensor(k):
        raise TypeError(
            "firtune: k is a tensor; expected a list or a NumPy array, since the filter gets no gradient.\n"
            "  For a constant, pass k.numpy()."
        )
    return np.asarray(k, np.float64)


def _normalised(k: ArrayLike) -> NDArray[np.float64]:
    given = _constant(k)
    taps = np.outer(given, given) if given.ndim == 1 else given
    if taps.ndim != 2 or taps.shape[0] != taps.shape[1]:
        raise ValueError(f"firtune: k has the shape {list(given.shape)}; expected [n] or [n, n].")
    total = float(taps.sum())
    if total == 0:
        raise ValueError("firtune: k sums to 0, so it cannot be normalised.\n  upfirdn_2d takes it as it is.")
    return taps / total


def _check_factor(factor: int) -> None:
    if not isinstance(factor, (int, np.integer)) or factor < 1:
        raise ValueError(f"firtune: factor is {factor!r}; expected an integer of 1 or more.")


def _check_choice(name: str, value: str, choices: tuple[str, str]) -> None:
    if value not in choices:
        raise ValueError(f"firtune: {name} is {value!r}; expected {choices[0]!r} or {choices[1]!r}.")
