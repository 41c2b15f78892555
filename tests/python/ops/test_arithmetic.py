"""Operators with two inputs."""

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
SHAPE_PAIRS = [
    ([], []),
    ([7], [7]),
    ([2, 3, 67], [2, 3, 67]),
    ([2, 5, 3], []),
    ([1], [3, 70]),
    ([2, 4, 5, 3], [3]),
    ([24], [2, 9, 24]),
    ([2, 3, 3, 80], [2, 1, 1, 80]),
    ([2, 6, 19], [2, 6, 1]),
    ([5, 1], [1, 33]),
    ([2, 1, 3, 1], [1, 4, 1, 5]),
]


def operand(g, rng, dtype, shape, quantized, constant=False, **bounds):
    quant = random_quant(rng, dtype) if quantized else None
    data = random_array(rng, dtype, shape, **bounds)
    return g.constant(data, quant) if constant else g.input(data, quant=quant)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_basic_arithmetic(rng, isa, op, dtype):
    quantized = dtype in ("int8", "uint8", "int16")
    g = Graph()
    for a_shape, b_shape in SHAPE_PAIRS:
        for constant in (None, 0, 1):
            a = operand(g, rng, dtype, a_shape, quantized, constant == 0)
            b = operand(g, rng, dtype, b_shape, quantized, constant == 1)
            quant = random_quant(rng, dtype, span=16) if quantized else None
            activation = str(rng.choice(ACTIVATIONS))
            g.output(g.op(op, a, b, quant=quant, fused_activation_function=activation))
    assert_agrees(g, TFLM if dtype in ("int8", "int16") else LITERT_REF)


@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL"])
def test_every_pair_of_int8_codes(rng, isa, op):
    codes = np.arange(-128, 128, dtype="int8")
    a_codes, b_codes = np.repeat(codes, 256), np.tile(codes, 256)
    # Round ratios put many results exactly on a tie.
    round_scales = [(1, 1, 1), (1, 1, 2), (0.5, 1, 4), (0.1, 0.3, 0.2), (1, 1e-4, 1), (1, 1, 0.01)]
    g = Graph()
    for scales in round_scales + [2 ** rng.uniform(-6, -2, 3) for _ in range(10)]:
        quants = [(float(scale), int(rng.integers(-128, 128))) for scale in scales]
        a, b = g.input(a_codes, quant=quants[0]), g.input(b_codes, quant=quants[1])
        g.output(g.op(op, a, b, quant=quants[2]))
    assert_agrees(g, TFLM)


@pytest.mark.parametrize("scale", [1e-6, 1e-12, 1e-30])
def test_add_with_a_tiny_output_scale_saturates(isa, scale):
    """The reference kernels abort here."""
    g = Graph()
    a = g.input(np.array([[-128, -1, 0, 0, 1, 5, 127, 127]], "int8"), quant=(1.0, 0))
    b = g.input(np.array([[-128, 0, 0, 1, -1, -6, 127, -128]], "int8"), quant=(1.0, 0))
    g.output(g.op("ADD", a, b, quant=(scale, 0)))
    assert TWITE.run(g)[0].tolist() == [[-128, -128, 0, 127, 0, -128, 127, -128]]


def test_empty_operands(isa):
    g = Graph()
    g.output(g.op("ADD", g.input("float32", [2, 0, 1]), g.input("float32", [3])))
    assert TWITE.run(g)[0].shape == (2, 0, 3)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (("float32", [2, 3]), ("float32", [4]), r"\[2,3\] and \[4\] cannot be broadcast"),
        (("float32", [2]), ("int32", [2]), "must have one type"),
        (("int8", [2], (0.0, 0)), ("int8", [2], (1.0, 0)), "must be positive"),
        (("int16", [2], (1.0, 3)), ("int16", [2], (1.0, 0)), "zero point 3"),
    ],
)
def test_bad_operands_are_refused(a, b, message):
    g = Graph()
    g.output(g.op("ADD", g.input(*a), g.input(*b)))
    assert_refused(g, message)
