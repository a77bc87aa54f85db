"""upfirdn2d for TensorFlow, with the interface of StyleGAN2. Importing it registers the op `UpFirDn2D`."""

from firtune.tensorflow._functions import downsample_2d, filter_2d, upfirdn_2d, upsample_2d

__all__ = ["downsample_2d", "filter_2d", "upfirdn_2d", "upsample_2d"]
