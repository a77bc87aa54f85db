"""filtered_snake by its definition, and a module of the kind that vocoders have."""

import torch
import torch.nn.functional as F
from torch import nn


def by_definition(x, f, g, a, b, ratio=2, logscale=False, eps=1e-9):
    length = x.shape[2]
    a, b = (a.exp(), b.exp()) if logscale else (a, b)
    m, t = torch.arange(ratio * length, device=x.device), torch.arange(length, device=x.device)
    places = [m + (len(f) - ratio) // 2 - k for k in range(len(f))]
    u = ratio * sum(
        tap * (at % ratio == 0) * x[..., (at // ratio).clamp(0, length - 1)]
        for tap, at in zip(f, places, strict=True)
    )
    v = u + torch.sin(a[:, None] * u) ** 2 / (b[:, None] + eps)
    return sum(
        tap * v[..., (ratio * t + k - (len(g) - 1) // 2).clamp(0, ratio * length - 1)]
        for k, tap in enumerate(g)
    )


def operands(shape, device="cpu", dtype=torch.float64, taps=(12, 12)):
    """x, both filters, alpha and beta."""
    filters = [torch.randn(count) / count**0.5 / 2 for count in taps]
    drawn = torch.randn(shape), *filters, torch.rand(shape[1]) + 0.5, torch.rand(shape[1]) + 0.5
    return [one.to(device, dtype).requires_grad_() for one in drawn]


class Snake(nn.Module):
    def __init__(self, channels, logscale=True, has_beta=True, eps=1e-9):
        super().__init__()
        self.alpha = nn.Parameter(torch.rand(channels) / 2 + 0.25)
        self.beta = nn.Parameter(torch.rand(channels) / 2 + 0.25) if has_beta else None
        self.logscale, self.eps = logscale, eps

    def forward(self, u):
        a, b = self.alpha[:, None], (self.alpha if self.beta is None else self.beta)[:, None]
        a, b = (a.exp(), b.exp()) if self.logscale else (a, b)
        return u + torch.sin(a * u) ** 2 / (b + self.eps)


class Resample(nn.Module):
    def __init__(self, up, ratio=2, mode="replicate"):
        super().__init__()
        self.up, self.ratio, self.mode = up, ratio, mode
        taps = torch.hann_window(6 * ratio + 2, periodic=False)[1:-1]
        self.register_buffer("filter", (taps / taps.sum()).view(1, 1, -1))

    def forward(self, x):
        r, channels = self.ratio, x.shape[1]
        taps = self.filter.expand(channels, 1, -1)
        if not self.up:
            return F.conv1d(F.pad(x, [3 * r - 1, 3 * r], mode=self.mode), taps, stride=r, groups=channels)
        u = r * F.conv_transpose1d(F.pad(x, [5, 5], mode=self.mode), taps, stride=r, groups=channels)
        return u[..., 5 * r + 5 * r // 2 : -(5 * r + (5 * r + 1) // 2)]


class Activation(nn.Module):
    def __init__(self, act, ratio=2, mode="replicate"):
        super().__init__()
        self.upsample, self.act = Resample(True, ratio), act
        self.downsample = Resample(False, ratio, mode)

    def forward(self, signal):
        return self.downsample(self.act(self.upsample(signal)))


def vocoder():
    return nn.Sequential(
        nn.Conv1d(2, 4, 3),
        Activation(Snake(4)),
        nn.Conv1d(4, 3, 3),
        Activation(Snake(3, logscale=False, has_beta=False, eps=1e-7), ratio=3),
    )
