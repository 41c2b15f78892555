"""Elementwise operators in combination, as the passes and the CPU back end fuse them."""

import numpy as np
import pytest
from support import LITERT_REF, TFLM, TWITE, Graph, assert_agrees, random_array, random_quant

SHAPES = [[5], [3, 7], [2, 40, 30, 3], [1, 9, 9, 24], [3, 2, 700], [2, 3, 5, 64], [1, 60, 70, 33]]


def broadcast_shape(rng, shape):
    return [extent if rng.random() < 0.5 else 1 for extent in shape[rng.integers(len(shape)) :]]


def random_dag(rng, dtype, shape, add_unary, binary_ops):
    """Later operators read random earlier results, a few of which are outputs too."""

    def quant():
        return None if dtype == "float32" else random_quant(rng, dtype)

    g = Graph()
    results = [g.input(dtype, shape, quant())]
    for _ in range(rng.integers(2, 24)):
        x, kind = results[-1], rng.random()
        if kind < 0.35:
            results.append(add_unary(g, x))
            continue
        other = results[rng.integers(len(results))]
        if kind < 0.55:
            other = g.input(dtype, broadcast_shape(rng, shape), quant())
        elif kind < 0.7:
            other = g.constant(random_array(rng, dtype, broadcast_shape(rng, shape)), quant())
        operands = (x, other) if rng.random() < 0.5 else (other, x)
        results.append(g.op(str(rng.choice(binary_ops)), *operands, quant=quant()))
    return g.output(*(x for x in results[1:-1] if rng.random() < 0.15), results[-1])


def test_float_chains(rng, target):
    def add_unary(g, x):
        return g.op(str(rng.choice(["RELU6", "RELU_N1_TO_1", "TANH", "LOGISTIC", "NEG"])), x)

    for shape in SHAPES * 2:
        g = random_dag(rng, "float32", shape, add_unary, ["ADD", "SUB", "MUL", "MAXIMUM"])
        assert_agrees(g, LITERT_REF, engine=target(2))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_quantized_chains(rng, target, dtype):
    def add_unary(g, x):
        if rng.random() < 0.5:
            return g.op("LOGISTIC", x, quant=(1 / 256, np.iinfo(dtype).min))
        return g.op("RELU", x, quant=random_quant(rng, dtype))

    for shape in SHAPES * 2:
        g = random_dag(rng, dtype, shape, add_unary, ["ADD", "SUB", "MUL"])
        assert_agrees(g, TFLM if dtype == "int8" else LITERT_REF, engine=target(2))


def test_a_chain_through_several_types(rng, target):
    g = Graph()
    real = g.op("CAST", g.input("uint8", [1, 50, 41, 3]), dtype="float32")
    codes = g.op("QUANTIZE", real, dtype="int8", quant=(0.9, -128))
    mean = g.constant(random_array(rng, "int8", [3]), (0.5, 3))
    wide = g.op(
        "QUANTIZE", g.op("SUB", codes, mean, quant=(1.3, -60)), dtype="int16", quant=(0.01, 0)
    )
    g.output(g.op("DEQUANTIZE", g.op("ADD", wide, wide, quant=(0.03, 0)), dtype="float32"))
    assert_agrees(g, LITERT_REF, engine=target(1), tolerance=0, because="each step is exact")


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_reductions_between_elementwise_operators(rng, target, dtype):
    """The tensors are large enough to be shared among threads."""

    def quant():
        return None if dtype == "float32" else random_quant(rng, dtype)

    g = Graph()
    x = g.op("ADD", g.input(dtype, [3, 99, 101, 21], quant()), g.input(dtype, [21], quant()))
    window = {"filter_height": 3, "filter_width": 2, "stride_h": 2, "stride_w": 2}
    probability = None if dtype == "float32" else (1 / 256, np.iinfo(dtype).min)
    for result in (
        g.op("MAX_POOL_2D", x, **window),
        g.op("AVERAGE_POOL_2D", x, **window),
        g.op("MEAN", x, [1, 2], quant=quant()),
        g.op("REDUCE_MAX", x, [3]),
        g.op("SOFTMAX", x, beta=1, quant=probability),
    ):
        g.output(g.op("RELU", result))
    g.output(g.op("ARG_MAX", x, [3], dtype="int32", output_type="int32"))
    assert_agrees(g, LITERT_REF, engine=target(3))


@pytest.mark.parametrize("before", ["NONE", "RELU6", "RELU_N1_TO_1"])
@pytest.mark.parametrize("after", ["RELU", "RELU_N1_TO_1"])
def test_a_relu_after_a_fused_activation(rng, before, after):
    g = Graph()
    x = g.input(random_array(rng, "float32", [1, 4, 4, 3], -9, 9))
    weights = random_array(rng, "float32", [5, 1, 1, 3])
    bias = random_array(rng, "float32", [5])
    conv = g.op("CONV_2D", x, weights, bias, fused_activation_function=before)
    total = g.op("ADD", x, x, fused_activation_function=before)
    kept = g.op("CONV_2D", x, weights, bias)
    g.output(g.op(after, conv), g.op(after, total), g.op(after, kept), g.op("NEG", kept))
    assert_agrees(g, LITERT_REF)


def test_a_result_seen_as_another_type_is_not_handed_along_a_chain(isa):
    g = Graph()
    x = g.input(np.int8([0, 0, 32, 32]), quant=(1.0, 0))
    doubled = g.op("QUANTIZE", x, quant=(0.5, 0))
    scalar = g.op("BITCAST", doubled, dtype="float32")
    g.output(g.op("MUL", scalar, g.input(np.float32([1, 2, 3, 4]))))
    assert TWITE.run(g)[0].tolist() == [3, 6, 9, 12]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_movement_in_float_between_quantized_operators(rng, isa, dtype):
    g = Graph()
    real = g.op(
        "DEQUANTIZE", g.input(dtype, [2, 6, 5, 3], random_quant(rng, dtype)), dtype="float32"
    )
    for moved in (
        real,
        g.op("MIRROR_PAD", real, [[0, 0], [2, 1], [1, 3], [0, 0]]),
        g.op("TRANSPOSE", real, [0, 3, 1, 2]),
        g.op("TILE", g.input("float32", [3, 4]), [2, 3]),
    ):
        g.output(g.op("QUANTIZE", moved, dtype=dtype, quant=random_quant(rng, dtype)))
    assert_agrees(g, LITERT_REF)
