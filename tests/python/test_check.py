"""`firtune check`, and firtune.torch.check."""

import json
import os
import sys

import firtune.torch
import planted
import pytest
import torch
import torch.nn.functional as F
from firtune.torch import check
from manual import examples
from planted import FAULTS, WORKLOAD
from programs import FIRTUNE, ROOT, run, write_workloads

IMAGES = {"shape": [2, 3, 18, 20]}
LRELU = {
    **IMAGES,
    "up": 2,
    "down": 2,
    "up_filter_shape": [6],
    "down_filter_shape": [4],
    "padding": 4,
    "clamp": 2,
}
OPERATORS = [
    {
        "op": "upfirdn2d",
        **IMAGES,
        "filter_shape": [3, 4],
        "up": [2, 1],
        "down": [1, 3],
        "padding": [2, 1, -1, 3],
    },
    {"op": "interpolate", **IMAGES, "mode": "bicubic", "size": [9, 31], "layout": "nhwc"},
    {"op": "filtered_snake", "shape": [2, 8, 50], "logscale": True},
    {"op": "filtered_lrelu", **LRELU, "state": True},
    {"op": "interpolate", "shape": [1, 2, 5, 6, 7], "mode": "trilinear", "scale_factor": 1.5},
    {"op": "bias_act", "shape": [4, 5, 999], "act": "lrelu", "clamp": 0.7},
]
each_operator = pytest.mark.parametrize("workload", OPERATORS, ids=lambda one: one["op"])


def verdicts(report):
    return [(result["gradient"], result["status"]) for result in report.results]


@pytest.mark.parametrize("function", FAULTS, ids=lambda function: function.__name__)
def test_a_planted_fault_fails_for_its_reason(function, device):
    report = check(function, WORKLOAD, device=device)
    (result,) = report.results
    assert not report and result["status"] == FAULTS[function][0], report
    assert FAULTS[function][1] in result["reason"]


def test_a_failure_gives_the_position_both_values_and_the_bound():
    def off_by_one(x, f, **_):
        y = x.detach().clone()
        y[1, 2, 3, 4] += 1
        return y

    (result,) = check(off_by_one, {"name": "copy", "op": "upfirdn2d", **IMAGES}).results
    assert (result["workload"], result["operand"], result["position"]) == ("copy", "output", [1, 2, 3, 4])
    assert result["value"] == pytest.approx(result["expected"] + 1)
    assert result["bound"] == pytest.approx(abs(result["expected"]) * (1 + 66) * 2**-24)


@each_operator
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_firtunes_own_functions_pass_with_their_gradients(workload, dtype, device):
    function, probes = getattr(firtune.torch, workload["op"]), dtype == torch.float16
    report = check(function, {**workload, "dtype": dtype}, device=device, probes=probes)
    assert report and verdicts(report) == [(False, "ok"), (True, "ok")], report
    assert all((result["probes"] > 5) == probes for result in report.results)


@pytest.mark.parametrize(
    ("workload", "position", "operand"),
    [(one, 0, "input") for one in OPERATORS]
    + [
        (OPERATORS[i], *rest)
        for i, *rest in [(2, 3, "alpha"), (2, 4, "beta"), (3, 3, "bias"), (5, 1, "bias")]
    ],
)
def test_each_gradient_is_held_to_the_bound(workload, position, operand):
    def function(*tensors, **keywords):
        if tensors[position].requires_grad:
            tensors[position].register_hook(lambda gradient: gradient * 1.01)
        return getattr(firtune.torch, workload["op"])(*tensors, **keywords)

    forward, gradient = check(function, workload, probes=False).results
    assert (forward["status"], gradient["operand"]) == ("ok", f"{operand}_gradient")
    assert check(function, workload, probes=False, gradients=False)


def test_an_images_resize_must_be_exact(device):
    workload = {"op": "resize_image", "shape": [2, 3, 20, 30], "size": [9, 31], "layout": "nhwc"}
    assert verdicts(check(firtune.torch.resize_image, workload, device=device)) == [(False, "ok")]
    report = check(
        lambda x, **more: firtune.torch.resize_image(x, **more).clamp(min=1), workload, device=device
    )
    assert verdicts(report) == [(False, "wrong")]


def test_a_gradient_must_take_the_forwards_branch():
    def function(x, *rest, clamp, **keywords):
        unclamped = firtune.torch.filtered_lrelu(x, *rest, **keywords)
        return firtune.torch.filtered_lrelu(x, *rest, clamp=clamp, **keywords).detach() + (
            unclamped - unclamped.detach()
        )

    assert verdicts(check(function, OPERATORS[3], probes=False)) == [(False, "ok"), (True, "wrong")]


def test_the_forward_is_checked_in_training_too():
    report = check(lambda x, f, **more: firtune.torch.upfirdn2d(x, f, **more) + x.requires_grad, WORKLOAD)
    assert "wrong: on inputs that require a gradient" in str(report)


@pytest.mark.parametrize("workload", OPERATORS[1:], ids=lambda one: one["op"])
def test_a_backwards_workload_checks_the_forwards_gradient(workload):
    backward = {key: value for key, value in workload.items() if key != "state"} | {
        "op": workload["op"] + "_backward"
    }
    assert verdicts(check(getattr(firtune.torch, workload["op"]), backward, probes=False)) == [(True, "ok")]


def test_the_namesake_follows_from_the_name_or_the_workloads():
    resize, backward = OPERATORS[1], {**OPERATORS[1], "op": "interpolate_backward"}
    report = check(lambda *given, **more: firtune.torch.interpolate_backward(*given, **more), backward)
    assert verdicts(report) == [(False, "ok")]
    assert len(check(firtune.torch.upfirdn2d, WORKLOAD, resize, probes=False).results) == 2
    assert check(planted.right, WORKLOAD, resize, op="upfirdn2d", probes=False)
    with pytest.raises(ValueError, match="--op is missing"):
        check(planted.right, WORKLOAD, resize)
    with pytest.raises(ValueError, match="expected some of bias_act"):
        check(firtune.torch.bias_act, WORKLOAD)
    with pytest.raises(ValueError, match=r"workloads\[0\].up is 0"):
        check(planted.right, {**WORKLOAD, "up": 0})


def test_flags_excuse_only_what_they_name():
    assert check(planted.infinities_clamped, WORKLOAD, finite=True)
    assert check(planted.other_bits_each_time, WORKLOAD, allow_nondeterministic=True)
    assert check(planted.strides_ignored, WORKLOAD, probes=False)
    assert not check(planted.scaled, WORKLOAD, finite=True, allow_nondeterministic=True, probes=False)


def test_what_was_not_checked_is_said():
    def dense_only(x, f, **keywords):
        if not x.is_contiguous():
            raise NotImplementedError("strides")
        return planted.right(x, f, **keywords)

    report = check(
        dense_only, WORKLOAD, {**WORKLOAD, "layout": "nhwc"}, {**WORKLOAD, "strides": [378, 54, 9, -1]}
    )
    assert not report and verdicts(report) == [(False, "ok"), (False, "skipped"), (False, "skipped")]
    for words in "(1 more declined)", "declined it: strides", "negative strides", "no gradient was checked":
        assert words in str(report)


def test_a_known_answer_counts():
    known = {"op": "upfirdn2d", "shape": [1, 1, 1, 2], "gain": 2, "input": [1, 2]}
    assert check(planted.right, {**known, "expected": [2, 4]})
    assert "against the known answer" in str(check(planted.right, {**known, "expected": [2, 5]}))


def test_pytorchs_bicubic_backward_loses_precision_in_float16(gpu):
    workload = {"op": "interpolate_backward", "shape": [2, 3, 8, 8], "size": [64, 64], "mode": "bicubic"}
    options = {"device": gpu, "finite": True, "allow_nondeterministic": True}
    assert verdicts(check(F.interpolate, {**workload, "dtype": "float16"}, **options)) == [(True, "inexact")]
    assert check(F.interpolate, workload, **options)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic"])
def test_pytorchs_float32_forward_passes_on_finite_inputs(gpu, mode):
    flags = [{}] if "nearest" in mode else [{}, {"align_corners": True}, {"antialias": True}]
    workload = {"op": "interpolate", "shape": [2, 3, 345, 456], "size": [270, 601], "mode": mode}
    report = check(
        F.interpolate, *({**workload, **one} for one in flags), device=gpu, finite=True, gradients=False
    )
    assert report, report


def test_a_triton_kernel_passes_and_fails_without_each_mask(gpu):
    kernels = pytest.importorskip("planted_triton")
    functions = kernels.upfirdn2d, kernels.unmasked_load, kernels.unmasked_store
    found = [verdicts(check(function, WORKLOAD, device=gpu)) for function in functions]
    assert found == [[(False, status)] for status in ("ok", "bad_read", "bad_write")]


def test_a_compiled_function_is_checked_as_compiled():
    def backend(graph, _):
        return lambda *tensors: [y + 1 for y in graph(*tensors)]

    function = torch.compile(lambda x, f, gain, **_: x * gain, backend=backend)
    assert verdicts(check(function, {"op": "upfirdn2d", **IMAGES})) == [(False, "wrong")]


def test_the_manuals_example(capsys):
    exec(*examples("docs/kernels/checking.md", "python"), {})
    assert "inexact" in capsys.readouterr().out


@pytest.fixture
def command(tmp_path):
    """The program of the build, which has to find the package by itself."""
    batches = [{**WORKLOAD, "name": f"batch-{n}", "shape": [n, 7, 6, 9]} for n in (1, 2, 3)]
    write_workloads(tmp_path / "w.json", batches)

    def start(function, *words, status, python=sys.executable):
        environment = {**os.environ, "FIRTUNE_PYTHON": python}
        done = run(FIRTUNE, "check", function, "w.json", *words, cwd=tmp_path, env=environment, timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return start


@pytest.mark.slow
def test_the_command_goes_on_after_a_crash_and_a_hang(command):
    function = f"{ROOT}/tests/python/planted.py:by_batch"
    done = command(function, "--device=cpu", "--no-probes", "--timeout=3", "--json", status=1)
    assert [result["status"] for result in json.loads(done.stdout)["results"]] == ["crashed", "hung", "ok"]
    assert "chatter" in done.stderr


@pytest.mark.slow
def test_the_command_passes_and_refuses(command):
    printed = command("firtune.torch:upfirdn2d", "--only=*3", status=0).stdout
    assert "ok       batch-3  gradient" in printed and "2 passed, 0 failed, 0 skipped as upfirdn2d" in printed
    assert "No module named 'absent'" in command("absent:f", status=2).stderr
    assert "FIRTUNE_PYTHON" in command("absent:f", status=3, python="./no-python").stderr
