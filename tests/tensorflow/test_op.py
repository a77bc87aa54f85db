"""firtune.tensorflow against the operator's definition, eagerly and in tf.function."""

import os
import sys

import numpy as np
import pytest
import tensorflow as tf
from manual import examples
from programs import ROOT, succeed

# upx, upy, downx, downy, padx0, padx1, pady0, pady1
CASES = [
    (1, 1, 1, 1, 0, 0, 0, 0),
    (2, 2, 1, 1, 2, 1, 2, 1),
    (1, 1, 2, 2, 1, 1, 1, 1),
    (3, 2, 2, 3, 4, -1, -2, 5),
    (1, 2, 4, 1, 0, 3, 1, 0),
]
K = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)


def random(*shape, dtype=np.float32):
    return tf.constant(np.random.default_rng(shape).normal(size=shape).astype(dtype))


def definition(x, k, upx, upy, downx, downy, padx0, padx1, pady0, pady1):
    """From TensorFlow's own operators in float64, so that it has gradients too."""
    n, h, w, c = x.shape
    x = tf.reshape(tf.cast(x, tf.float64), [n, h, 1, w, 1, c])
    x = tf.pad(x, [[0, 0], [0, 0], [0, upy - 1], [0, 0], [0, upx - 1], [0, 0]])
    x = tf.reshape(x, [n, h * upy, w * upx, c])
    x = tf.pad(x, np.maximum([[0, 0], [pady0, pady1], [padx0, padx1], [0, 0]], 0))
    x = x[:, max(-pady0, 0) : x.shape[1] + min(pady1, 0), max(-padx0, 0) : x.shape[2] + min(padx1, 0)]
    h, w = x.shape[1] - k.shape[0] + 1, x.shape[2] - k.shape[1] + 1
    y = sum(float(tap) * x[:, i : i + h, j : j + w] for (i, j), tap in np.ndenumerate(k[::-1, ::-1]))
    return y[:, ::downy, ::downx]


def assert_near(y, expected):
    assert y.shape == expected.shape
    tolerance = 1e-3 if y.dtype == tf.float16 else 1e-5
    np.testing.assert_allclose(y, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.fixture(params=["eager", "traced", "traced without shapes", "traced without a rank"])
def call(request, device):
    def call(function, x):
        if request.param == "eager":
            return function(x)
        shape = {"traced": x.shape, "traced without shapes": [None] * 4}.get(request.param)
        return tf.function(function, input_signature=[tf.TensorSpec(shape, x.dtype)], autograph=False)(x)

    return call


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("case", CASES)
def test_matches_the_definition(ft, call, case, dtype):
    for x in [random(2, 9, 12, 8, dtype=dtype), random(3, 11, 7, 1, dtype=dtype)]:
        y = call(lambda x: ft.upfirdn_2d(x, K, *case), x)
        assert y.dtype == dtype
        assert_near(y, definition(x, K, *case))


def derivatives(function, x):
    """The first three, each of a loss made from the one before."""
    with tf.GradientTape() as third:
        third.watch(x)
        with tf.GradientTape() as second:
            second.watch(x)
            with tf.GradientTape() as first:
                first.watch(x)
                loss = tf.reduce_sum(function(x) ** 3)
            d1 = first.gradient(loss, x)
            loss = tf.reduce_sum(d1**2)
        d2 = second.gradient(loss, x)
        loss = tf.reduce_sum(d2**2)
    return d1, d2, third.gradient(loss, x)


@pytest.mark.parametrize("case", CASES[1:4])
def test_gradients_to_the_third_order(ft, call, case):
    x = random(2, 8, 9, 3)
    got = call(lambda x: derivatives(lambda x: ft.upfirdn_2d(x, K, *case), x), x)
    expected = derivatives(lambda x: definition(x, K, *case), tf.cast(x, tf.float64))
    for y, reference in zip(got, expected, strict=True):
        assert_near(y, reference)


@pytest.mark.parametrize("taps", [[1, 3, 3, 1], [1, 2, 4], K[:, :3]])
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_the_helpers_pad_and_scale_as_stylegan2s_do(ft, call, taps, data_format):
    n = len(taps)
    k = np.outer(taps, taps) if np.ndim(taps) == 1 else taps
    k = k / k.sum() * 1.5
    x = random(2, 6, 12, 3)
    there, back = ([0, 3, 1, 2], [0, 2, 3, 1]) if data_format == "NCHW" else ([0, 1, 2, 3],) * 2

    def helpers(x):
        options = {"gain": 1.5, "data_format": data_format}
        return [
            ft.filter_2d(x, taps, **options),
            ft.upsample_2d(x, taps, 3, **options),
            ft.downsample_2d(x, taps, 2, **options),
        ]

    same, up, down = (tf.transpose(y, back) for y in call(helpers, tf.transpose(x, there)))
    assert_near(same, definition(x, k, 1, 1, 1, 1, *[n // 2, (n - 1) // 2] * 2))
    assert_near(up, definition(x, k * 9, 3, 3, 1, 1, *[(n + 2) // 2, (n - 3) // 2] * 2))
    assert_near(down, definition(x, k, 1, 1, 2, 2, *[(n - 1) // 2, (n - 2) // 2] * 2))


def test_without_a_filter_the_helpers_repeat_and_average(ft, device):
    x = random(2, 3, 4, 6)
    assert_near(ft.upsample_2d(x), np.repeat(np.repeat(x, 2, 2), 2, 3))
    assert_near(ft.downsample_2d(x), x.numpy().reshape(2, 3, 2, 2, 3, 2).mean((3, 5)))


def test_shapes_are_inferred_as_far_as_they_are_known(ft):
    def inferred(function, shape):
        traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape))
        return traced.structured_outputs.shape.as_list()

    def op(x):
        return ft.upfirdn_2d(x, K, *CASES[3])

    assert inferred(op, [2, 9, 12, 5]) == [2, 7, 18, 5]
    assert inferred(op, [None, 9, None, 5]) == [None, 7, None, 5]
    assert inferred(op, [2, None, 12, None]) == [2, None, 18, None]
    assert inferred(ft.upsample_2d, [None, 3, 8, None]) == [None, 3, 16, None]
    for shape, message in [([2, 9, 12], "rank 4"), ([1, 2, None, 1], "leaves an output")]:
        with pytest.raises(ValueError, match=message):
            inferred(lambda x: ft.upfirdn_2d(x, K), shape)


def test_an_empty_batch_and_a_slice(ft, device):
    assert ft.upfirdn_2d(tf.zeros([0, 5, 5, 2]), K).shape == [0, 3, 2, 2]
    x = random(3, 5, 5, 1)[1:]
    assert_near(ft.upfirdn_2d(x, K), definition(x, K, *CASES[0]))


@pytest.mark.parametrize(
    ("error", "message", "use"),
    [
        (tf.errors.InvalidArgumentError, "up is", lambda ft, x: ft.upfirdn_2d(x, K, upx=0)),
        (tf.errors.InvalidArgumentError, "leaves an output", lambda ft, x: ft.upfirdn_2d(x, K, padx0=-9)),
        (tf.errors.InvalidArgumentError, "major, H, W", lambda ft, x: ft.upfirdn_2d(x[0], K)),
        (tf.errors.InvalidArgumentError, "double", lambda ft, x: ft.upfirdn_2d(tf.cast(x, tf.float64), K)),
        (TypeError, "no gradient", lambda ft, x: ft.upfirdn_2d(x, tf.Variable(K))),
        (ValueError, r"expected \[h, w\]", lambda ft, x: ft.upfirdn_2d(x, [1, 1])),
        (ValueError, "impl", lambda ft, x: ft.upfirdn_2d(x, K, impl="fast")),
        (ValueError, r"expected \[n\] or", lambda ft, x: ft.filter_2d(x, K)),
        (ValueError, "sums to 0", lambda ft, x: ft.filter_2d(x, [1, -1])),
        (ValueError, "four axes", lambda ft, x: ft.filter_2d(x[0], [1])),
        (ValueError, "data_format", lambda ft, x: ft.filter_2d(x, [1], data_format="CHW")),
        (ValueError, "factor", lambda ft, x: ft.upsample_2d(x, factor=1.5)),
    ],
)
def test_bad_input_is_refused(ft, error, message, use):
    with pytest.raises(error, match=message):
        use(ft, random(1, 5, 5, 2))


def test_the_gpu_kernel_is_registered(ft):
    from tensorflow.python.framework import kernels

    registered = kernels.get_registered_kernels_for_op("UpFirDn2D").kernel
    assert {kernel.device_type for kernel in registered} == {"CPU", "GPU"}


def test_another_process_runs_a_saved_model_and_records_it(ft, tmp_path):
    model = tf.Module()
    model.f = tf.function(ft.upsample_2d, autograph=False).get_concrete_function(tf.TensorSpec([1, 1, 1, 1]))
    tf.saved_model.save(model, str(tmp_path))
    program = (
        "import sys, tensorflow as tf, firtune.tensorflow\n"
        "print(tf.saved_model.load(sys.argv[1]).f(tf.fill([1, 1, 1, 1], 3.0)).numpy().tolist())"
    )
    variables = {"PYTHONPATH": str(ROOT / "bindings/python"), "FIRTUNE_RECORD": str(tmp_path / "seen.json")}
    said = succeed(sys.executable, "-c", program, tmp_path, env=os.environ | variables)
    assert said == "[[[[3.0, 3.0], [3.0, 3.0]]]]\n"
    assert "upfirdn2d" in (tmp_path / "seen.json").read_text()


def test_strict_refuses_a_kernel_that_was_not_checked(ft, monkeypatch):
    """TensorFlow makes the op, which reads the variable, once for each set of attributes."""
    monkeypatch.setenv("FIRTUNE_STRICT", "True")
    with pytest.raises(tf.errors.FailedPreconditionError, match="checked"):
        ft.upfirdn_2d(random(1, 5, 5, 2), K, padx0=17)
    for padding, off in (18, "0"), (19, ""):
        monkeypatch.setenv("FIRTUNE_STRICT", off)
        assert ft.upfirdn_2d(random(1, 5, 5, 2), K, padx0=padding).shape == (1, 3, 2 + padding, 2)


def test_the_manuals_example(ft):
    (example,) = examples("docs/models/tensorflow.md", "python")
    names = {}
    exec(example, names)
    assert names["y"].shape == (4, 3, 128, 128)
    assert float(names["y"][0, 0, 5, 5]) == pytest.approx(1)
