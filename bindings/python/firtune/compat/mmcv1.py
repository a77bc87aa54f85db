"""In place of upfirdn2d and fused_bias_leakyrelu in mmcv.ops of mmcv 1.x.

A `pad` of two numbers is (before, after), on both axes, unlike in mmcv 2.x.
"""

from firtune.compat.mmcv import FusedBiasLeakyReLU, fused_bias_leakyrelu
from firtune.compat.rosinality import upfirdn2d

__all__ = ["FusedBiasLeakyReLU", "fused_bias_leakyrelu", "upfirdn2d"]
