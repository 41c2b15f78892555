"""Pools and softmax."""

import numpy as np
import pytest
from support import (
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    assert_agrees,
    assert_refused,
    random_array,
    random_quant,
)

ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


def oracle_for(dtype):
    return LITERT_REF if dtype == "uint8" else TFLM


def quant_for(rng, dtype, **details):
    return None if dtype == "float32" else random_quant(rng, dtype, **details)


def add_pool(g, rng, op, dtype, channels):
    height, width = rng.integers(1, 12, 2)
    x = g.input(dtype, [rng.integers(1, 3), height, width, channels], quant_for(rng, dtype))
    padding = rng.choice(["SAME", "VALID"])
    whole = rng.random() < 0.25
    pooled = g.op(
        op,
        x,
        padding=str(padding),
        filter_height=height if whole else rng.integers(1, height + 1),
        filter_width=width if whole else rng.integers(1, width + 1),
        stride_h=rng.integers(1, 4),
        stride_w=rng.integers(1, 4),
        fused_activation_function=str(rng.choice(ACTIVATIONS)),
    )
    g.output(pooled)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("op", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_pool(rng, isa, op, dtype):
    g = Graph()
    for channels in [1, 2, 3, 7, 8, 15, 16, 17, 24, 32, 33, 63, 64, 65, 130, 257]:
        add_pool(g, rng, op, dtype, channels)
    assert_agrees(g, oracle_for(dtype))


def test_l2_pool(rng):
    g = Graph()
    for channels in [1, 5, 16]:
        add_pool(g, rng, "L2_POOL_2D", "float32", channels)
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("side", [2, 16, 17, 100])
def test_average_of_extremes_and_ties(rng, isa, dtype, side):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    data = np.empty((1, side, side, 255 + 2), dtype)
    data[..., :255] = np.arange(low, high)
    data[:, ::2, :, :255] += 1
    data[..., 255:] = low, high
    g = Graph()
    x = g.input(data, quant=random_quant(rng, dtype))
    g.output(g.op("AVERAGE_POOL_2D", x, padding="VALID", filter_height=side, filter_width=side))
    assert_agrees(g, oracle_for(dtype))


def test_pool_of_an_empty_batch():
    g = Graph()
    g.output(g.op("MAX_POOL_2D", g.input("float32", [0, 4, 4, 2]), filter_height=2, filter_width=2))
    assert TWITE.run(g)[0].shape == (0, 4, 4, 2)


def test_bad_pools_are_refused():
    g = Graph()
    g.output(g.op("MAX_POOL_2D", g.input("float32", [4, 4]), filter_height=2, filter_width=2))
    assert_refused(g, "must have 4 dimensions")
    g = Graph()
    g.output(g.op("AVERAGE_POOL_2D", g.input("float32", [1, 4, 4, 1])))
    assert_refused(g, "each must be at least 1")


SOFTMAX_OUTPUTS = {
    ("float32", "float32"): None,
    ("int8", "int8"): (1 / 256, -128),
    ("uint8", "uint8"): (1 / 256, 0),
    ("int8", "int16"): (1 / 65536, -32768),
    ("int16", "int16"): (1 / 32768, 0),
}


@pytest.mark.parametrize(("dtype", "result"), SOFTMAX_OUTPUTS)
def test_softmax(rng, isa, dtype, result):
    g = Graph()
    for depth in [1, 2, 3, 10, 12, 15, 16, 17, 31, 33, 64, 65, 100, 255, 1001]:
        for span in [2, 12, 80] if depth < 500 else [20, 80]:
            shape = [*rng.integers(1, 5, rng.integers(0, 3)), depth]
            x = g.input(dtype, shape, quant_for(rng, dtype, span=span))
            beta = rng.choice([1, 0.7, 2.5])
            quant = SOFTMAX_OUTPUTS[dtype, result]
            g.output(g.op("SOFTMAX", x, dtype=result, shape=shape, quant=quant, beta=beta))
    assert_agrees(g, oracle_for(dtype))


@pytest.mark.parametrize("result", ["int8", "int16"])
@pytest.mark.parametrize("depth", [511, 512, 1000, 5000, 20000])
def test_softmax_of_many_equal_logits(isa, result, depth):
    """The reference kernels abort or overflow here."""
    scale, zero_point = SOFTMAX_OUTPUTS["int8", result]
    g = Graph()
    x = g.input(np.full([2, depth], 5, "int8"), quant=(0.1, 0))
    g.output(g.op("SOFTMAX", x, dtype=result, quant=(scale, zero_point), beta=1))
    steps = TWITE.run(g)[0].astype(int) - zero_point
    assert np.abs(steps - 1 / depth / scale).max() <= 0.5


def test_softmax_honours_an_unusual_output_scale(rng):
    logits = random_array(rng, "int8", [3, 5])
    g = Graph()
    g.output(g.op("SOFTMAX", g.input(logits, quant=(0.02, 0)), quant=(0.01, -20), beta=1))
    exponentials = np.exp(logits * 0.02)
    expected = exponentials / exponentials.sum(-1, keepdims=True)
    np.testing.assert_allclose((TWITE.run(g)[0] + 20.0) * 0.01, expected, atol=0.008)


def test_softmax_of_a_scalar_is_refused():
    g = Graph()
    g.output(g.op("SOFTMAX", g.input("float32", []), beta=1))
    assert_refused(g, "needs an axis")


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_log_softmax(rng, isa, dtype):
    quant = {"int8": (1 / 16, 127), "uint8": (1 / 16, 255)}.get(dtype)
    g = Graph()
    for depth in [1, 2, 10, 33, 1000]:
        for span in [2, 12, 80]:
            x = g.input(dtype, [2, 9, depth], quant_for(rng, dtype, span=span))
            g.output(g.op("LOG_SOFTMAX", x, quant=quant))
    assert_agrees(g, oracle_for(dtype))
