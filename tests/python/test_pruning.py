"""Channels that are constant for every input are removed, and no result changes."""

import json

import numpy as np
import pytest
from support import TFLM, Graph, Quant, assert_agrees, random_array

CHANNELS = 48
DEAD = np.arange(CHANNELS) % 3 != 0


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
    path = tmp_path / "model.tflite"
    path.write_bytes(TFLM.content(network(rng, last_taps=1, **options)))
    report = json.loads(twite_command("bench", path, "--profile", "--json", "--runs", 1).stdout)
    done = sum(step["multiply_accumulates"] for step in report["steps"])
    assert done == pytest.approx(share_left * report["multiply_accumulates"])
