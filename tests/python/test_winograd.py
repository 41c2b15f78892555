"""Convolutions by Winograd's method. The integer forms must be exact up to their limits."""

import numpy as np
import pytest
from support import LITERT_REF, TFLM, TWITE, Graph, Quant, Twite, assert_outputs_agree, random_array
from test_fused_convolution import LINEAR, kernels, start
from test_tuned_convolution import check

ORACLES = {"int8": TFLM, "uint8": LITERT_REF, "float32": LITERT_REF}
# With the Arm dot product, direct sums are as quick.
DIRECT = ("scalar", "neondot")
# The signs that make the largest value at a point, along one axis.
PATCH_SIGNS = np.array([[1, 1, -1, 1, 1, 1], [1, -1, -1, 1, 1, 1], [1, 1, -1, -1, 1, 1]])


def uses_winograd(graph):
    return any("winograd" in kernel for kernel in kernels(graph))


@pytest.mark.parametrize("dtype", ORACLES)
def test_layers_with_what_follows_them(rng, target, dtype):
    for _ in range(12):
        depth = rng.choice([16, 19, 32, 36, 72])
        net, x, data = start(rng, dtype, [rng.integers(1, 3), *rng.integers(12, 32, 2), depth])
        taps, dilation = net.pick([(3, 1), (3, 1), (3, 2), (5 if dtype == "float32" else 3, 1)])
        channels = net.pick([depth, depth, 20, 64, 100])
        options = LINEAR if net.chance(0.6) else {}
        y = net.square(x, channels, taps, dilation, net.pick(["SAME", "VALID"]), **options)
        y = net.add(x, y) if x.shape == y.shape else y
        y = net.curve(y) if dtype != "uint8" and net.chance(0.5) else y
        check(net.graph.output(y), data, ORACLES[dtype], target)


@pytest.mark.parametrize("dtype", ORACLES)
def test_weights_that_are_transformed_while_running(rng, isa, dtype):
    net, x, data = start(rng, dtype, [1, 23, 20, 132])
    graph = net.graph.output(net.square(x, 77, 3))
    assert uses_winograd(graph) or isa in DIRECT
    assert_outputs_agree(TWITE.run(graph, data), ORACLES[dtype].run(graph, data))


def extreme_layer(weights, data, zero_point, weight_zero_point=0):
    """Each channel's bias brings its largest sum to where one unit changes the output."""
    signed = data.dtype == np.int8
    terms = np.int64(weights) - weight_zero_point
    padded = np.pad(np.int64(data[0]) - zero_point, [(1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))
    sums = np.einsum("yxcij,oijc->oyx", windows, terms, optimize=True).reshape(len(terms), -1)
    largest = sums[np.arange(len(sums)), np.abs(sums).argmax(1)]
    g = Graph()
    x = g.input(data, quant=(1, zero_point))
    operands = g.constant(weights, (1, weight_zero_point)), g.constant(np.int32(-largest), (1, 0))
    shape, quant = [*data.shape[:3], len(weights)], (2.5, 0 if signed else 128)
    return g.output(g.op("CONV_2D", x, *operands, shape=shape, quant=quant, padding="SAME"))


def extreme_image(rng, dtype, depth):
    """Has every pair of PATCH_SIGNS both ways up, a flat patch of each end, and noise."""
    high = rng.random([32, 40, depth]) < 0.5
    patches = [np.outer(a, b) * s > 0 for a in PATCH_SIGNS for b in PATCH_SIGNS for s in (1, -1)]
    for index, patch in enumerate([*patches, np.zeros([6, 6]), np.ones([6, 6])]):
        row, column = index // 5 * 8, index % 5 * 8
        high[row : row + 6, column : column + 6] = patch[..., None]
    limits = np.iinfo(dtype)
    # Patches start one before a multiple of four.
    high = np.pad(high, [(3, 1), (3, 1), (0, 0)])
    return np.where(high, limits.max, limits.min).astype(dtype)[None]


# The sums of 112 channels of the lowest weight just fit in 26 bits.
@pytest.mark.parametrize(("depth", "fits"), [(112, True), (116, False)])
@pytest.mark.parametrize("zero_point", [-128, 127])
def test_extreme_weights_and_inputs(rng, isa, depth, fits, zero_point):
    signs = rng.random([32, 3, 3, 1]) < 0.5
    signs[0], signs[1] = False, True
    weights = np.broadcast_to(np.where(signs, 127, -128), [32, 3, 3, depth]).astype("int8")
    g = extreme_layer(weights, extreme_image(rng, "int8", depth), zero_point)
    assert uses_winograd(g) == (fits and isa not in DIRECT)
    assert_outputs_agree(TWITE.run(g), TFLM.run(g))


@pytest.mark.parametrize(
    ("zero_point", "fits"), [(27, False), (28, True), (227, True), (228, False)]
)
def test_extreme_weight_zero_points(rng, isa, zero_point, fits):
    signs = rng.random([32, 3, 3, 1]) < 0.5
    signs[0], signs[1] = False, True
    weights = np.broadcast_to(np.where(signs, 255, 0), [32, 3, 3, 64]).astype("uint8")
    g = extreme_layer(weights, extreme_image(rng, "uint8", 64), 3, zero_point)
    assert uses_winograd(g) == (fits and isa not in DIRECT)
    assert_outputs_agree(TWITE.run(g), LITERT_REF.run(g))


def test_hybrid_layers_equal_the_portable_kernel(rng, isa, monkeypatch):
    graphs = []
    for depth, channels, dilation in [(64, 64, 1), (72, 45, 2), (132, 80, 1)]:
        g = Graph()
        x = g.input(random_array(rng, "float32", [2, 23, 30, depth], -1, 3))
        scales = np.float32(rng.uniform(0.001, 0.002, channels))
        codes = random_array(rng, "int8", [channels, 3, 3, depth], -127)
        operands = g.constant(codes, Quant(scales, 0, 0)), random_array(rng, "float32", [channels])
        options = {"dilation_h_factor": dilation, "dilation_w_factor": dilation, "padding": "SAME"}
        y = g.op("CONV_2D", x, *operands, shape=[*x.shape[:3], channels], **options)
        y = g.op("ADD", x, y, shape=y.shape) if depth == channels else y
        graphs.append(g.output(g.op("ABS", y, shape=y.shape)))
        assert uses_winograd(g) or isa in DIRECT
    actual = [Twite(2).run(g) for g in graphs]
    monkeypatch.setenv("TWITE_ISA", "scalar")
    for g, outputs in zip(graphs, actual, strict=True):
        assert_outputs_agree(outputs, TWITE.run(g), tolerance=0, because="the sums are integers")
