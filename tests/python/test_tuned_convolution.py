"""The tuned convolutions against the oracles, where their tables and rescaling are hardest."""

import numpy as np
import pytest
from support import LITERT_REF, TFLM, Graph, Quant, assert_outputs_agree, random_array
from support.networks import RandomNetwork

ORACLES = {"int8": TFLM, "uint8": LITERT_REF, "float32": LITERT_REF}


def check(graph, inputs, oracle, target):
    expected = oracle.run(graph, inputs)
    alone = target(1).run(graph, inputs)
    assert_outputs_agree(alone, expected)
    for threaded, single in zip(target(2).run(graph, inputs), alone, strict=True):
        np.testing.assert_array_equal(threaded, single)


@pytest.mark.parametrize("dtype", ORACLES)
def test_chains_of_layers(rng, target, dtype):
    for _ in range(40):
        net = RandomNetwork(rng, dtype)
        height, width = rng.integers(1, net.pick([4, 12, 12, 50]), 2, endpoint=True)
        channels = net.pick([1, 3, 4, 8, 8, 16, 24, 32, 40, 64, 72, 96, 130, 144])
        data = random_array(rng, dtype, [net.pick([1, 1, 2]), height, width, channels])
        x = net.graph.input(dtype, data.shape, net.quant())
        for _ in range(rng.integers(1, 4)):
            x = net.pick([net.conv, net.pointwise, net.depthwise, net.depthwise])(x)
        check(net.graph.output(x), [data], ORACLES[dtype], target)


@pytest.mark.parametrize("dtype", ORACLES)
@pytest.mark.parametrize("shape", [[1, 1, 3000, 4], [1, 3000, 1, 8], [1, 2, 700, 72]])
def test_long_thin_images(rng, target, dtype, shape):
    net = RandomNetwork(rng, dtype)
    x = net.graph.input(dtype, shape, net.quant())
    net.graph.output(net.conv(net.depthwise(x)))
    check(net.graph, [random_array(rng, dtype, shape)], ORACLES[dtype], target)


@pytest.mark.parametrize("dtype", ORACLES)
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (1, 5)])
def test_3x3_depthwise_with_every_small_pixel(rng, target, dtype, stride, dilation):
    net = RandomNetwork(rng, dtype)
    inputs = []
    for channels in [2, 3, 4, 5, 8, 12, 16, 20, 24, 32, 48, 80]:
        height, width = rng.integers(1, [40, 24])
        inputs.append(random_array(rng, dtype, [1, height, width, channels]))
        x = net.graph.input(dtype, inputs[-1].shape, net.quant())
        options = {"stride_h": stride, "stride_w": stride, "padding": "SAME", "depth_multiplier": 1}
        options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
        shape = [1, -(-height // stride), -(-width // stride), channels]
        y = net.weighted("DEPTHWISE_CONV_2D", x, [1, 3, 3, channels], 3, shape, **options)
        net.graph.output(y)
    check(net.graph, inputs, ORACLES[dtype], target)


@pytest.mark.parametrize("dtype", ORACLES)
def test_images_large_enough_to_run_in_strips(rng, target, dtype):
    for _ in range(6):
        net = RandomNetwork(rng, dtype)
        side = 48 if dtype == "float32" else 96
        height, width = rng.integers(side // 2, side * 3 // 2, 2)
        data = random_array(rng, dtype, [net.pick([1, 1, 2]), height, width, net.pick([3, 8])])
        x = net.graph.input(dtype, data.shape, net.quant())
        y = net.depthwise(net.pointwise(x, net.pick([40, 48, 72])))
        y = net.pick([net.depthwise, net.pointwise])(y)
        y = net.pointwise(y, x.shape[3], fused_activation_function="NONE")
        net.graph.output(net.add(x, y) if x.shape == y.shape else net.conv(y))
        check(net.graph, [data], ORACLES[dtype], target)


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_rescaling_is_exact_on_both_sides_of_every_threshold(rng, target, activation):
    """A weight of 1 walks each channel's sum over 256 neighbours of a rounding threshold."""
    channels = 1024
    multipliers = np.float32(2 ** rng.uniform(-24, 3, channels))
    multipliers[:64] = 2.0 ** rng.integers(-20, 3, 64)  # Exact ties.
    thresholds = (rng.integers(-120, 120, channels) + 0.5) / multipliers.astype(np.float64)
    g = Graph()
    x = g.input("int8", [1, 256, 1, 1], Quant(1.0, 0))
    weights = g.constant(np.ones([channels, 1, 1, 1], "int8"), Quant(multipliers, 0, 0))
    bias = g.constant(thresholds.astype("int32"), Quant(multipliers))
    quant = Quant(1.0, -128 if activation == "RELU" else 3)
    options = {"quant": quant, "fused_activation_function": activation}
    g.output(g.op("CONV_2D", x, weights, bias, shape=[1, 256, 1, channels], **options))
    check(g, [np.arange(-128, 128, dtype="int8").reshape(x.shape)], TFLM, target)


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize("zero_point", [0, 255])
def test_uint8_weights_as_far_as_possible_from_their_zero_point(rng, target, op, zero_point):
    g = Graph()
    x = g.input("uint8", [1, 5, 6, 20], Quant(1.0, 7))
    codes = rng.choice(np.uint8([0, 255]), [20 if op == "CONV_2D" else 1, 3, 3, 20])
    scale = 2.0 ** (-15 if op == "CONV_2D" else -11)
    weights = g.constant(codes, Quant(scale, zero_point))
    bias = g.constant(np.zeros(20, "int32"), Quant(scale))
    options = {"depth_multiplier": 1} if op == "DEPTHWISE_CONV_2D" else {}
    g.output(g.op(op, x, weights, bias, shape=x.shape, quant=Quant(1.0, 128), **options))
    check(g, [rng.choice(np.uint8([0, 255]), x.shape)], LITERT_REF, target)


@pytest.mark.parametrize("op", ["FULLY_CONNECTED", "CONV_2D"])
@pytest.mark.parametrize("units", [1, 2, 8])
def test_an_infinity_stays_in_its_row_of_a_batch(rng, target, op, units):
    g = Graph()
    pixel = [1, 1] * (op == "CONV_2D")
    data = random_array(rng, "float32", [16, *pixel, 5])
    data[1, ..., 2] = np.inf
    weights = random_array(rng, "float32", [units, *pixel, 5], 1, 2)
    g.output(g.op(op, g.input(data), weights, np.zeros(units, "float32")))
    [actual] = target(1).run(g, [data])
    np.testing.assert_allclose(actual, data @ weights.reshape(units, 5).T, atol=1e-4)


def test_a_nan_reaches_only_the_windows_that_hold_it(rng, target):
    g = Graph()
    data = random_array(rng, "float32", [1, 6, 16, 3])
    data[0, 2, 7, 1] = np.nan
    weights = random_array(rng, "float32", [8, 3, 3, 3], 1, 2)
    g.output(g.op("CONV_2D", g.input(data), weights, np.zeros(8, "float32"), padding="SAME"))
    [actual] = target(1).run(g, [data])
    expected = np.zeros(actual.shape, bool)
    expected[0, 1:4, 6:9] = True
    np.testing.assert_array_equal(np.isnan(actual), expected)
