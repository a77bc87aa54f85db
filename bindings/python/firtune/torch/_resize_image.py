"""resize_image: the bits of Pillow's resize, for uint8 tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from firtune.torch._arguments import check_tensor, integer
from firtune.torch._dispatch import apply, register
from firtune.torch._interpolate_arguments import MAX_AXIS_LENGTH
from firtune.torch._interpolate_composite import RADII, lanczos, scalar
from firtune.torch._operator import Inputs, Operand, check_images, empty_images_like

_CHOICES = {"mode": ("bilinear", "bicubic", "lanczos"), "order": ("width", "pillow13")}
_ONE = 1 << 22  # as a weight


def resize_image(image: Tensor, size: Sequence[int], mode: str = "bicubic", order: str = "width") -> Tensor:
    """Resizes uint8 `[..., C, H, W]` to `size`, which is `(h, w)`, with the very bits of Pillow's `resize`.

    Args:
        mode: `bilinear`, `bicubic` or `lanczos`; each is antialiased.
        order: `width` goes first, as up to Pillow 12.1; with `pillow13`, the height may.
    """
    check_tensor("image", image)
    if image.ndim < 3:
        raise ValueError(f"firtune: the image has the shape {list(image.shape)}; expected [..., C, H, W].")
    if not isinstance(size, (tuple, list)) or len(size) != 2:
        raise ValueError(f"firtune: size is {size!r}; expected (h, w).")
    for name, given in ("mode", mode), ("order", order):
        if given not in _CHOICES[name]:
            raise ValueError(f"firtune: {name} is {given!r}; expected one of {', '.join(_CHOICES[name])}.")
    op = ResizeImage((_length(size[0]), _length(size[1])), mode, order)
    if image.ndim == 4:
        return apply(op, (image,))  # type: ignore[no-any-return]
    if image.ndim == 3:
        return apply(op, (image.unsqueeze(0),)).squeeze(0)  # type: ignore[no-any-return]
    resized: Tensor = apply(op, (image.flatten(0, image.ndim - 4),))
    return resized.view(*image.shape[:-2], *op.size)


def _length(given: Any) -> Any:
    if isinstance(given, torch.SymInt) or (isinstance(given, Tensor) and torch._C._is_tracing()):
        return given
    length = integer("a length in size", given)
    if not 1 <= length <= MAX_AXIS_LENGTH:
        raise ValueError(f"firtune: a length in size is {length}; expected 1 to {MAX_AXIS_LENGTH}.")
    return length


class ResizeImage(NamedTuple):
    """An `Operator` with one input, and no gradient."""

    size: Sequence[int]
    mode: str
    order: str

    @property
    def name(self) -> str:
        return "resize_image"

    @property
    def operands(self) -> Sequence[Operand]:
        return _OPERANDS

    def registered(self) -> Callable[..., Any]:
        return torch.ops.firtune.resize_image.default

    def fields(self, inputs: Inputs) -> Mapping[str, Any]:
        return self._asdict()

    def empty_result(self, inputs: Inputs) -> Tensor:
        check_images(inputs[0])
        return empty_images_like(inputs[0], self.size)

    def save(self, ctx: Any, inputs: Inputs, result: Tensor) -> None:
        pass

    def backward(self, ctx: Any, gradients: Sequence[Any]) -> tuple[Tensor | None, ...]:
        return (None,)

    def jvp(self, inputs: Inputs, tangents: Sequence[Any]) -> Any:
        return None

    def compose(self, inputs: Inputs) -> Tensor:
        (x,) = inputs
        wide = x.double()  # which holds every sum exactly
        y = self._along(2, self._along(3, wide))
        if self.order == "pillow13":
            rows, columns = (scalar(x.shape[2 + i], x) - scalar(self.size[i], x) for i in (0, 1))
            y = torch.where((rows > 0) & (rows > 2 * columns), self._along(3, self._along(2, wide)), y)
        return y.to(torch.uint8).contiguous()

    def _along(self, axis: int, x: Tensor) -> Tensor:
        """By the rule of docs/reference/operators.md, which copies an unchanged axis without being told."""
        length, count, radius = x.shape[axis], self.size[axis - 2], RADII.get(self.mode, 1)
        n = scalar(length, x)
        scale = n.double() / scalar(count, x).double()
        stretch = scale.clamp(min=1)
        centre = (torch.arange(count, device=x.device).double()[:, None] + 0.5) * scale
        steps = torch.arange(2 * radius * length // count + 2 * radius + 1, device=x.device).double()
        taps = (centre - radius * stretch + 0.5).floor().clamp(min=0) + steps
        t = ((taps - centre + 0.5) * (1 / stretch)).abs()
        weights = _filter(self.mode, t) * (taps < n.double()).double()
        weights = weights / weights.sum(1, keepdim=True) * _ONE
        weights = (weights.abs() + 0.5).floor() * weights.sign()
        sums = (x.transpose(axis, 3)[..., torch.min(taps.long(), n - 1)] * weights).sum(4)
        return (sums / _ONE + 0.5).floor().clamp(0, 255).transpose(axis, 3)


def _filter(mode: str, t: Tensor) -> Tensor:
    if mode == "bilinear":
        return (1 - t).clamp(min=0)
    if mode == "lanczos":
        return torch.where(t == 0, torch.ones_like(t), lanczos(t))
    far = t.clamp(max=2)
    return torch.where(t < 1, (1.5 * t - 2.5) * t * t + 1, (((far - 5) * far + 8) * far - 4) * -0.5)


_OPERANDS = Operand("input", dtypes=(torch.uint8,)), Operand("output")
register("resize_image", "(Tensor x, SymInt[2] size, str mode, str order) -> Tensor", ResizeImage)
