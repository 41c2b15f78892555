"""Float 1x1 layers with sparse weights, and by paired products."""

import numpy as np
import pytest
from support import LITERT_REF, Graph, Twite, random_array
from test_fused_convolution import LINEAR, add_with_zero_channels, kernels, start
from test_tuned_convolution import check


def layer(g, x, weights, bias, **options):
    outputs, inputs = weights.shape
    weights = np.float32(weights).reshape(outputs, 1, 1, inputs)
    return g.op("CONV_2D", x, weights, np.float32(bias), shape=[*x.shape[:3], outputs], **options)


def random_layer(net, x, outputs, density, **options):
    shape = [outputs, x.shape[3]]
    weights = net.rng.normal(size=shape) * (net.rng.random(shape) < density)
    bias = net.rng.normal(size=outputs)
    return layer(net.graph, x, weights / np.sqrt(density * shape[1]), bias, **options)


def check_blocks(rng, target, density, channels):
    for _ in range(10):
        shape = [rng.integers(1, 3), *rng.integers(5, 18, 2), rng.choice(channels)]
        net, x, data = start(rng, "float32", shape)
        y = random_layer(net, x, net.pick(channels), density, fused_activation_function="RELU6")
        y = random_layer(net, y, x.shape[3] + net.pick([0, 0, 5, 48]), density, **LINEAR)
        if net.chance(0.7):
            y = net.add(x, y) if x.shape == y.shape else add_with_zero_channels(net, x, y)
        check(net.graph.output(net.curve(y) if net.chance(0.7) else y), data, LITERT_REF, target)


@pytest.mark.parametrize("density", [0.02, 0.2])
def test_sparse_layers(rng, target, density):
    check_blocks(rng, target, density, [32, 45, 64, 67, 130, 200])


def test_wide_layers(rng, target):
    check_blocks(rng, target, 1, [100, 112, 128, 148, 200])


@pytest.mark.parametrize("density", [0.15, 1])
def test_layers_in_strips(rng, target, density):
    net, x, data = start(rng, "float32", [2, 29, 31, 64])
    y = net.depthwise(random_layer(net, x, 256, density))
    check(net.graph.output(random_layer(net, y, 64, density)), data, LITERT_REF, target)


def one_layer(weights, pixels=50):
    g = Graph()
    x = g.input("float32", [1, 1, pixels, weights.shape[1]])
    return g.output(layer(g, x, weights, np.zeros(len(weights))))


def test_each_way_is_taken_where_it_gains(rng, isa):
    if isa == "scalar":
        pytest.skip("only tuned kernels have these ways")
    weights = rng.normal(size=[128, 256])
    usual = f"{isa} float conv"
    assert kernels(one_layer(weights)) == ["zen5 float paired conv" if isa == "zen5" else usual]
    assert kernels(one_layer(weights, pixels=8)) == [usual]
    sparse = weights * (rng.random(weights.shape) < 0.2)
    assert kernels(one_layer(sparse, pixels=64)) == [f"{isa} float sparse conv"]


def assert_precise(weights, pixels):
    """Each output is measured against its own terms, however small it is beside the others."""
    weights, pixels = np.float32(weights), np.float32(pixels)
    [output] = Twite().run(one_layer(weights, len(pixels)), [pixels[None, None]])
    pixels = np.float64(pixels)
    error = np.abs(output[0, 0] - pixels @ weights.T)
    assert np.all(error <= 4e-6 * (np.abs(pixels) @ np.abs(weights.T)))


@pytest.mark.parametrize("inputs", [100, 1024])
def test_precision_does_not_depend_on_scales(rng, isa, inputs):
    rows, columns = (10 ** rng.uniform(-4, 4, n) for n in (144, inputs))
    weights = rng.normal(size=[144, inputs]) * rows[:, None] * columns
    weights[7], weights[:, 9] = 0, 0
    pixels = np.maximum(rng.normal(size=[50, inputs]), 0) / columns
    pixels *= 10 ** np.linspace(-24, 24, 50)[:, None]
    pixels[13] = 0
    assert_precise(weights, pixels)


def test_an_input_that_few_outputs_read_does_not_disturb_the_others(rng, isa):
    weights, pixels = rng.normal(size=[144, 128]), rng.normal(size=[50, 128])
    weights[3:, 0] = 0
    pixels[:, 0] = 1e7
    assert_precise(weights, pixels)


@pytest.mark.parametrize("density", [0.2, 1])
def test_a_nan_stays_in_its_pixel(rng, isa, density):
    weights = rng.normal(size=[128, 128]) * (rng.random([128, 128]) < density)
    pixels = random_array(rng, "float32", [1, 1, 64, 128])
    pixels[0, 0, 21] = np.nan
    [output] = Twite().run(one_layer(weights, 64), [pixels])
    assert np.isnan(output[0, 0]).sum(axis=1).tolist() == [0] * 21 + [128] + [0] * 42
