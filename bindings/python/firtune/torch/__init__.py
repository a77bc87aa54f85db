"""firtune's operators for PyTorch. See docs/reference/python.md."""

from firtune._capi import NotCheckedError
from firtune.torch._bias_act import bias_act
from firtune.torch._check import CheckReport, check
from firtune.torch._explain import Explanation, explain
from firtune.torch._filtered_lrelu import filtered_lrelu
from firtune.torch._filtered_snake import filtered_snake
from firtune.torch._fuse import fuse, why_not_fused
from firtune.torch._interpolate import interpolate, interpolate_backward
from firtune.torch._patch import patch
from firtune.torch._resize_image import resize_image
from firtune.torch._strict import strict
from firtune.torch._upfirdn2d import downsample2d, filter2d, setup_filter, upfirdn2d, upsample2d

__all__ = [
    "CheckReport",
    "Explanation",
    "NotCheckedError",
    "bias_act",
    "check",
    "downsample2d",
    "explain",
    "filter2d",
    "filtered_lrelu",
    "filtered_snake",
    "fuse",
    "interpolate",
    "interpolate_backward",
    "patch",
    "resize_image",
    "setup_filter",
    "strict",
    "upfirdn2d",
    "upsample2d",
    "why_not_fused",
]
