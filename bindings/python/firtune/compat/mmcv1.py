"""In place of mmcv.ops.upfirdn2d of mmcv 1.x.

A `pad` of two numbers is (before, after), on both axes, unlike in mmcv 2.x.
"""

from firtune.compat.rosinality import upfirdn2d

__all__ = ["upfirdn2d"]
