"""Tuned image-resampling kernels. The operators are in `firtune.torch` and `firtune.tensorflow`."""
