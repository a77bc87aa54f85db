"""Builds the op before the tests import it."""

import pytest


@pytest.fixture(scope="session")
def ft():
    from firtune import build_tensorflow

    build_tensorflow.main([])
    import firtune.tensorflow

    return firtune.tensorflow


@pytest.fixture(params=["CPU", pytest.param("GPU", marks=pytest.mark.gpu)])
def device(request):
    import tensorflow as tf

    if not tf.config.list_physical_devices(request.param):
        pytest.skip("needs a GPU, and a TensorFlow for it")
    with tf.device(f"/{request.param}:0"):
        yield
