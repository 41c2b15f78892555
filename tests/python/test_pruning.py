"""Channels that are constant for every input are removed, and no result changes."""

import json

import numpy as np
import pytest
from support import LITERT_REF, TFLM, Graph, Quant, assert_agrees, random_array

CHANNELS = 48
DEAD = np.arange(CHANNELS) % 3 != 0


def share_done(content, folder, twite_command):
    path = folder / "model.tflite"
    path.write_bytes(content)
    report = json.loads(twite_command("bench", path, "--profile", "--json", "--runs", 1).stdout)
    return sum(s["multiply_accumulates"] for s in report["steps"]) / report["multiply_accumulates"]


def network(rng, *, dead_code, depthwise_padding, last_taps, also_output=False):
    """Two of every three channels of the first layer always give `dead_code` above zero."""
    g = Graph()
    relu = {"quant": Quant(0.05, -128), "fused_activation_function": "RELU"}

    def layer(op, x, weight_shape, axis, scales, bias, shape, **options):
        weights = g.constant(random_array(rng, "int8", weight_shape, -127), Quant(scales, 0, axis))
        bias = g.constant(np.int32(bias), Quant(scales * np.float32(x.quant.scale)))
        return g.op(op, x, weights, bias, shape=shape, **options)

    def live(count):
        return np.full(count, 0.002, "float32"), rng.integers(-3000, 9000, count)

    x = g.input("int8", [1, 7, 6, 8], Quant(0.05, 3))
    scales, bias = live(CHANNELS)
    scales[DEAD], bias[DEAD] = 2**-24, dead_code * 2**24
    x = layer("CONV_2D", x, [CHANNELS, 1, 1, 8], 0, scales, bias, [1, 7, 6, CHANNELS], **relu)
    if also_output:
        g.output(x)
    extents = [7, 6] if depthwise_padding == "SAME" else [5, 4]
    options = relu | {"padding": depthwise_padding, "depth_multiplier": 1}
    shape = [1, *extents, CHANNELS]
    x = layer("DEPTHWISE_CONV_2D", x, [1, 3, 3, CHANNELS], 3, *live(CHANNELS), shape, **options)
    scales, bias = live(5)
    weight_shape = [5, last_taps, last_taps, CHANNELS]
    options = {"quant": Quant(0.04, 1), "padding": "SAME"}
    return g.output(layer("CONV_2D", x, weight_shape, 0, scales, bias, [1, *extents, 5], **options))


@pytest.mark.parametrize("last_taps", [1, 3])
@pytest.mark.parametrize("depthwise_padding", ["SAME", "VALID"])
@pytest.mark.parametrize("dead_code", [0, 40])
def test_results_do_not_change(rng, isa, dead_code, depthwise_padding, last_taps):
    g = network(rng, dead_code=dead_code, depthwise_padding=depthwise_padding, last_taps=last_taps)
    outputs = assert_agrees(g, TFLM, calls=2)
    assert len(np.unique(outputs[0])) > 10


@pytest.mark.parametrize(
    ("options", "share_left"),
    [
        ({"dead_code": 0, "depthwise_padding": "SAME"}, 1 / 3),
        ({"dead_code": 40, "depthwise_padding": "VALID"}, 1 / 3),
        ({"dead_code": 0, "depthwise_padding": "SAME", "also_output": True}, 1),
    ],
)
def test_work_is_removed(rng, tmp_path, twite_command, options, share_left):
    content = TFLM.content(network(rng, last_taps=1, **options))
    assert share_done(content, tmp_path, twite_command) == pytest.approx(share_left)


def float_network(rng, *, decay, padding, last_taps, last_lets_go=True, input_scale=1.0):
    """The same channels' weights have shrunk by `decay`, and their biases have either sign."""
    g = Graph()
    relu = {"fused_activation_function": "RELU"}
    first, bias = rng.normal(size=[CHANNELS, 1, 1, 8]) / input_scale, rng.normal(size=CHANNELS)
    first[DEAD] *= decay
    x = g.op("MUL", g.input("float32", [1, 7, 6, 8]), np.float32([input_scale]), shape=[1, 7, 6, 8])
    x = g.op("CONV_2D", x, np.float32(first), np.float32(bias), shape=[1, 7, 6, CHANNELS], **relu)
    extents = [7, 6] if padding == "SAME" else [5, 4]
    constants = (random_array(rng, "float32", shape) for shape in ([1, 3, 3, CHANNELS], [CHANNELS]))
    options = relu | {"padding": padding, "depth_multiplier": 1}
    x = g.op("DEPTHWISE_CONV_2D", x, *constants, shape=[1, *extents, CHANNELS], **options)
    last = rng.normal(size=[5, last_taps, last_taps, CHANNELS])
    last[..., DEAD] *= decay if last_lets_go else 1
    constants = (np.float32(last), random_array(rng, "float32", [5]))
    return g.output(g.op("CONV_2D", x, *constants, shape=[1, *extents, 5], padding="SAME"))


@pytest.mark.parametrize("last_taps", [1, 3])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize("last_lets_go", [False, True])
def test_float_results_do_not_change(rng, isa, last_lets_go, padding, last_taps):
    options = {"padding": padding, "last_taps": last_taps, "last_lets_go": last_lets_go}
    assert_agrees(float_network(rng, decay=1e-28, **options), LITERT_REF)


@pytest.mark.parametrize(
    ("options", "share_left"),
    [
        ({"decay": 1e-28, "padding": "SAME"}, 1 / 3),
        ({"decay": 0, "padding": "VALID", "last_lets_go": False}, 1 / 3),
        ({"decay": 1e-6, "padding": "VALID"}, 1),
        ({"decay": 1, "padding": "VALID", "input_scale": 1e25}, 1),
    ],
)
def test_float_work_is_removed(rng, tmp_path, twite_command, options, share_left):
    g = float_network(rng, last_taps=1, **options)
    assert_agrees(g, LITERT_REF)
    assert share_done(g.build(), tmp_path, twite_command) == pytest.approx(share_left)
