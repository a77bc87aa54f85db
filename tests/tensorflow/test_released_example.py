"""The TensorFlow example of 0.1.0's manual still runs."""

import pytest
from manual import examples


def test_it_doubles_the_image(ft):
    names = {}
    exec(examples("tests/released/0.1.0/examples.md", "python")[5], names)
    assert names["y"].shape == (4, 3, 128, 128)
    assert names["y"].numpy()[:, :, 1:-1, 1:-1] == pytest.approx(1)
