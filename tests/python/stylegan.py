"""StyleGAN's fused operators by their definitions, from PyTorch's operators, and operands for them."""

import math

import torch
from torch.nn import functional as F

ACTIVATIONS = {
    "linear": (lambda x: x, 1),
    "relu": (torch.relu, math.sqrt(2)),
    "tanh": (torch.tanh, 1),
    "sigmoid": (torch.sigmoid, 1),
    "elu": (F.elu, 1),
    "selu": (F.selu, 1),
    "softplus": (F.softplus, 1),
    "swish": (lambda x: x * torch.sigmoid(x), math.sqrt(2)),
}

# The first layer of each kind in StyleGAN3: the shapes of its filters, and its fields.
LAYERS = {
    "separable": ((12,), (12,), {"up": 2, "down": 2, "padding": [9, 8, 9, 8]}),
    "enlarging": ((24,), (12,), {"up": 4, "down": 2, "padding": [-6, -9, -6, -9]}),
    "radial": ((12,), (12, 12), {"up": 2, "down": 2, "padding": [11, 10, 11, 10]}),
    "radial and enlarging": ((24,), (12, 12), {"up": 4, "down": 2, "padding": [-2, -5, -2, -5]}),
}


def limited(y, clamp):
    return y if clamp is None else y.clamp(-clamp, clamp)


def bias_act(x, b=None, dim=1, act="linear", alpha=None, gain=None, clamp=None):
    leaky = (lambda u: F.leaky_relu(u, 0.2 if alpha is None else alpha)), math.sqrt(2)
    function, default_gain = leaky if act == "lrelu" else ACTIVATIONS[act]
    if b is not None:
        x = (x.movedim(dim, -1) + b).movedim(-1, dim)
    return limited(function(x) * (default_gain if gain is None else gain), clamp)


def _filtered(x, f, flip_filter, scale):
    if f is None:
        return x * scale**2
    f = f if flip_filter else f.flip(list(range(f.ndim)))
    planes = x.flatten(0, 1)[:, None]
    for taps in [f * scale**2] if f.ndim == 2 else [f[None] * scale, f[:, None] * scale]:
        planes = F.conv2d(planes, taps.to(x.dtype)[None, None])
    return planes.reshape(*x.shape[:2], *planes.shape[2:])


def filtered_lrelu(
    x,
    fu=None,
    fd=None,
    b=None,
    up=1,
    down=1,
    padding=(0,) * 4,
    gain=2**0.5,
    slope=0.2,
    clamp=None,
    flip_filter=False,
):
    n, c, h, w = x.shape
    x = x if b is None else x + b[:, None, None]
    spread = F.pad(x.reshape(n, c, h, 1, w, 1), [0, up - 1, 0, 0, 0, up - 1]).reshape(n, c, h * up, w * up)
    padded = F.pad(F.pad(spread, [max(side, 0) for side in padding]), [min(side, 0) for side in padding])
    v = limited(F.leaky_relu(_filtered(padded, fu, flip_filter, up), slope) * gain, clamp)
    return _filtered(v, fd, flip_filter, 1)[:, :, ::down, ::down]


def random(shape, device="cpu", dtype=torch.float64):
    return None if shape is None else torch.randn(shape, device=device).to(dtype).requires_grad_()


def low_pass(shape, device):
    window = torch.hann_window(shape[0] + 2, periodic=False, device=device)[1:-1]
    taps = window * torch.sinc(torch.linspace(-2.5, 2.5, shape[0], device=device))
    taps = taps / taps.sum()
    return taps if len(shape) == 1 else taps.outer(taps)


def with_gradients(function, inputs, dy=None, **fields):
    """The result, and the gradient of each input that wants one."""
    y = function(*inputs, **fields)
    dy = torch.arange(y.numel(), device=y.device).reshape(y.shape).sin() if dy is None else dy
    varied = [one for one in inputs if one is not None and one.requires_grad]
    return y, *torch.autograd.grad(y, varied, dy.to(y.dtype))
