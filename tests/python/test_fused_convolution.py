"""Convolutions with what they absorb, in strips, and with few channels."""

import numpy as np
import pytest
from support import LITERT_REF, TFLM, Graph, random_array
from support.networks import RandomNetwork
from test_tuned_convolution import check

import twite

ORACLES = {"int8": TFLM, "float32": LITERT_REF}
LINEAR = {"fused_activation_function": "NONE"}


def kernels(graph, **options):
    interpreter = twite.Interpreter(model_content=graph.build(), **options)
    return [step["kernel"] for step in interpreter._get_plan_details()["steps"]]


def start(rng, dtype, shape):
    net = RandomNetwork(rng, dtype)
    return net, net.graph.input(dtype, shape, net.quant()), [random_array(rng, dtype, shape)]


def add_with_zero_channels(net, x, y):
    paddings = np.int32([[0, 0], [0, 0], [0, 0], [0, y.shape[3] - x.shape[3]]])
    return net.add(net.graph.op("PAD", x, paddings, shape=y.shape), y)


@pytest.mark.parametrize("dtype", ORACLES)
def test_activations_and_sums_after_a_layer(rng, target, dtype):
    for _ in range(40):
        shape = [rng.integers(1, 3), *rng.integers(1, 30, 2), rng.choice([3, 8, 24, 36, 80])]
        net, x, data = start(rng, dtype, shape)
        y = x
        for _ in range(2):
            options = LINEAR if net.chance(0.8) else {}
            y = net.depthwise(y) if net.chance(0.3) else y
            y = net.curve(y) if net.chance(0.3) else y
            y = net.pointwise(y, x.shape[3] + net.pick([0, 0, 4, 6, 50]), **options)
            if y.shape[:3] == x.shape[:3] and net.chance(0.6):
                y = net.add(x, y) if x.shape == y.shape else add_with_zero_channels(net, x, y)
            y = net.curve(y) if net.chance(0.7) else y
        check(net.graph.output(y), data, ORACLES[dtype], target)


@pytest.mark.parametrize("dtype", ORACLES)
def test_residual_blocks_in_strips(rng, target, dtype):
    for _ in range(4):
        side = 56 if dtype == "float32" else 112
        net, x, data = start(rng, dtype, [rng.integers(1, 3), *rng.integers(side, side + 20, 2), 3])
        x = net.curve(net.pointwise(x, 24, **LINEAR))
        for _ in range(3):
            y = net.pointwise(net.depthwise(x), x.shape[3] + net.pick([0, 0, 4]), **LINEAR)
            if x.shape[:3] == y.shape[:3]:
                y = net.add(x, y) if x.shape == y.shape else add_with_zero_channels(net, x, y)
            x = net.curve(y) if net.chance(0.5) else y
        check(net.graph.output(x), data, ORACLES[dtype], target)


def test_a_residual_block_is_one_step(rng, isa):
    if isa == "scalar":
        pytest.skip("only tuned kernels fuse")
    net, x, _ = start(rng, "float32", [1, 24, 24, 32])
    y = net.graph.op("ADD", x, net.square(x, 32, 3, **LINEAR), shape=x.shape)
    net.graph.output(net.graph.op("HARD_SWISH", y, shape=y.shape))
    assert kernels(net.graph) == [f"{isa} float winograd4+add+hard_swish"]


def test_layers_in_strips_are_reported_as_integer_work(rng, isa):
    net, x, _ = start(rng, "int8", [1, 128, 128, 8])
    net.graph.output(net.pointwise(net.pointwise(x, 32), 8))
    steps = twite.Interpreter(model_content=net.graph.build())._get_plan_details()["steps"]
    assert {step["integer"] for step in steps if step["multiply_accumulates"]} == {True}


def test_few_output_channels(rng, target):
    for _ in range(40):
        shape = [rng.integers(1, 3), *rng.integers(1, 40, 2), rng.choice([1, 2, 3, 5, 8, 18, 33])]
        net, x, data = start(rng, "float32", shape)
        kernel, extents, options = net.window(x, dilate=True)
        channels = net.pick([1, 1, 2, 3, 4, 6, 8, 12, 20, 24, 40])
        weights, result = [channels, *kernel, shape[3]], [shape[0], *extents, channels]
        y = net.weighted("CONV_2D", x, weights, 0, result, **options)
        check(net.graph.output(y), data, LITERT_REF, target)


@pytest.mark.parametrize("taps", [17, 64])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_a_filter_along_a_signal(rng, target, taps, padding):
    net, x, data = start(rng, "float32", [1, 1, 500, 1])
    length = -(-(500 if padding == "SAME" else 501 - taps) // 2)
    y = net.weighted(
        "CONV_2D", x, [1, 1, taps, 1], 0, [1, 1, length, 1], padding=padding, stride_w=2
    )
    check(net.graph.output(y), data, LITERT_REF, target)


@pytest.mark.parametrize("depth", [3, 7, 19])
def test_an_infinity_stays_one_wherever_it_lies(rng, target, depth):
    g = Graph()
    data = np.where(np.eye(depth), np.inf, 1).astype("float32")
    weights = random_array(rng, "float32", [1, depth], 1, 2)
    g.output(g.op("FULLY_CONNECTED", g.input(data), weights, np.zeros(1, "float32")))
    [actual] = target(1).run(g, [data])
    np.testing.assert_array_equal(actual, np.full([depth, 1], np.inf))


@pytest.mark.parametrize("dtype", ORACLES)
def test_threads_share_small_blocks_by_rows(rng, target, dtype):
    fewer_steps = 0
    for _ in range(6):
        shape = [rng.choice([1, 1, 2, 3]), *rng.integers(5, 20, 2), 32]
        net, x, data = start(rng, dtype, shape)
        for _ in range(3):
            y = net.pointwise(net.depthwise(net.pointwise(x, 192)), 32, **LINEAR)
            x = net.add(x, y) if x.shape == y.shape else y
        check(net.graph.output(x), data, ORACLES[dtype], target)
        alone = target(1).run(net.graph, data)
        for threads in (3, 7):
            np.testing.assert_array_equal(target(threads).run(net.graph, data), alone)
        fewer_steps += len(kernels(net.graph, num_threads=2)) < len(kernels(net.graph))
    assert fewer_steps > 0 or twite.instruction_set() == "scalar"
