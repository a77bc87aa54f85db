"""upfirdn2d from its definition, in float64."""

import torch
import torch.nn.functional as F


def defined(x, f, up=(1, 1), down=(1, 1), padding=(0, 0, 0, 0), flip_filter=False, gain=1):
    n, channels, h, w = x.shape
    spread = x.new_zeros(n * channels, 1, h * up[1], w * up[0], dtype=torch.float64)
    spread[..., :: up[1], :: up[0]] = x.reshape(-1, 1, h, w)
    f = x.new_ones(1, 1).double() if f is None else f.double()
    square = f.outer(f) if f.ndim == 1 else f
    square = square if flip_filter else square.flip(0, 1)
    y = F.conv2d(F.pad(spread, list(padding)), square[None, None], stride=(down[1], down[0]))
    return gain * y.reshape(n, channels, *y.shape[2:])


def assert_near(y, expected):
    tolerance = max(torch.finfo(y.dtype).eps, 1e-6) * expected.abs().max().item()
    torch.testing.assert_close(y.double(), expected.double(), rtol=0, atol=tolerance)
