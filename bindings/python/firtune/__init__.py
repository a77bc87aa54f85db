"""Tuned image-resampling kernels. The operators are in `firtune.torch` and `firtune.tensorflow`."""

__version__: str


def __getattr__(name: str) -> str:
    """`__version__` is the library's, which is loaded only when it is needed."""
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from firtune import _capi

    return str(_capi.library().firtune_version().decode())
