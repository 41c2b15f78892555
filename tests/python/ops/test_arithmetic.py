"""Operators with two inputs."""

import numpy as np
import pytest
from support import (
    LITERT_BUILTIN,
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


def every_broadcast(rng, op, dtype, quantized, a_bounds=(), b_bounds=(), **details):
    g = Graph()
    for a_shape, b_shape in SHAPE_PAIRS:
        for constant in (False, True):
            a = g.input(
                random_array(rng, dtype, a_shape, *a_bounds),
                quant=random_quant(rng, dtype) if quantized else None,
            )
            b_data = random_array(rng, dtype, b_shape, *b_bounds)
            b_quant = a.quant if op in ("MAXIMUM", "MINIMUM") or not quantized else None
            b_quant = b_quant or (random_quant(rng, dtype) if quantized else None)
            if op in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
                b_data[b_data == 0] = 5
            b = g.constant(b_data, b_quant) if constant else g.input(b_data, quant=b_quant)
            g.output(g.op(op, a, b, shape=np.broadcast_shapes(a_shape, b_shape), **details))
    return g


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        (op, dtype)
        for op, dtypes in {
            "ADD": "float16",
            "MUL": "float16 uint32 complex64",
            "DIV": "float32 int32",
            "SQUARED_DIFFERENCE": "float32 int32",
            "MAXIMUM": "float32 float16 int8 uint8 int16 int32 int64",
            "MINIMUM": "float32 float16 int8 uint8 int16 int32 int64",
            "FLOOR_DIV": "float32 int8 int16 int32",
            "FLOOR_MOD": "float32 int8 int16 int32 int64",
            "BITWISE_XOR": "int8 uint8 int16 uint16 int32 uint32",
        }.items()
        for dtype in dtypes.split()
    ],
)
def test_plain_numbers(rng, isa, op, dtype):
    bounds = (-127, 127) if dtype == "int8" else ()
    assert_agrees(every_broadcast(rng, op, dtype, False, bounds), LITERT_BUILTIN)


@pytest.mark.parametrize(
    ("op", "dtype", "oracle"),
    [
        ("SQUARED_DIFFERENCE", "int8", TFLM),
        ("SQUARED_DIFFERENCE", "int16", TFLM),
        ("MAXIMUM", "int8", TFLM),
        ("MINIMUM", "uint8", LITERT_REF),
        ("MINIMUM", "int16", LITERT_REF),
    ],
)
def test_quantized(rng, isa, op, dtype, oracle):
    assert_agrees(every_broadcast(rng, op, dtype, True), oracle)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_quantized_div(rng, dtype):
    quants = [random_quant(rng, dtype) for _ in range(3)]
    a, b = (random_array(rng, dtype, [20000]) for _ in range(2))
    b[(b == quants[1].zero_point) | (b == 0)] = quants[1].zero_point ^ 64 or 1
    g = Graph()
    g.output(g.op("DIV", g.input(a, quant=quants[0]), g.input(b, quant=quants[1]), quant=quants[2]))
    real_a, real_b = (
        (x - float(q.zero_point)) * q.scale for x, q in zip((a, b), quants[:2], strict=True)
    )
    steps = real_a / real_b / quants[2].scale
    limits = np.iinfo(dtype)
    ours = TWITE.run(g)[0]
    exact = np.clip(steps + quants[2].zero_point, limits.min, limits.max)
    assert np.abs(ours - exact).max() < 0.76
    # The reference shifts by more than 31 bits for a quotient below one step.
    defined = np.abs(steps) >= 1
    theirs = (TFLM if dtype == "int8" else LITERT_REF).run(g)[0]
    np.testing.assert_array_equal(ours[defined], theirs[defined])


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("divisor_scale", [1.0, 1e3, 1e7])
def test_a_quotient_far_below_one_step_is_zero(dtype, divisor_scale):
    g = Graph()
    a = g.input(np.array([[1], [-1], [2], [-3], [9]], dtype), quant=(0.1, 0))
    b = g.input(np.array([20, -33, 64, 100, -128], dtype), quant=(divisor_scale, 0))
    g.output(g.op("DIV", a, b, quant=(0.1, 0)))
    np.testing.assert_array_equal(TWITE.run(g)[0], np.zeros([5, 5]))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_an_inverse_root_far_below_one_step_is_zero(dtype):
    g = Graph()
    x = g.input(np.array([1, 2, 30, 127], dtype), quant=(100.0, 0))
    g.output(g.op("RSQRT", x, quant=(5000.0, 0)))
    assert TWITE.run(g)[0].tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("dtype", "bases", "exponents"), [("float32", (0.1, 3), (-2, 2)), ("int32", (-6, 6), (0, 9))]
)
def test_pow(rng, dtype, bases, exponents):
    g = every_broadcast(rng, "POW", dtype, False, bases, exponents)
    for exponent in (2, 3):
        g.output(g.op("POW", g.input(dtype, [9]), np.full([1, 1], exponent, dtype)))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_right_shift(rng, dtype):
    amounts = (0 if dtype.startswith("u") else -3, 40)
    assert_agrees(every_broadcast(rng, "RIGHT_SHIFT", dtype, False, (), amounts), LITERT_BUILTIN)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_prelu(rng, isa, dtype):
    quantized = dtype != "float32"
    g = Graph()
    for shape, slopes in [([2, 5, 5, 16], [1, 1, 16]), ([1, 3, 7, 3], [7, 3]), ([4, 9], [1])]:
        x = operand(g, rng, dtype, shape, quantized)
        alpha = operand(g, rng, "int8" if dtype == "int16" else dtype, slopes, quantized, True)
        g.output(g.op("PRELU", x, alpha, shape=shape))
    assert_agrees(g, LITERT_REF if dtype == "uint8" else TFLM)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [("ATAN2", dtype) for dtype in ("float32", "float64")]
    + [("STABLEHLO_AND", dtype) for dtype in ("bool", "int8", "int16", "int32")]
    + [
        (f"STABLEHLO_{name}", dtype)
        for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM")
        for dtype in ("float32", "float64", "int8", "int32", "uint16", "uint64")
    ],
)
def test_operands_of_one_shape(op, dtype):
    g = Graph()
    g.output(g.op(op, g.input(dtype, [3, 11]), g.input(dtype, [3, 11])))
    assert_agrees(g, LITERT_BUILTIN)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
def test_shift_left(rng, dtype):
    g = Graph()
    amounts = g.input(random_array(rng, dtype, [40], 0, 7))
    g.output(g.op("STABLEHLO_SHIFT_LEFT", g.input(dtype, [40]), amounts))
    assert_agrees(g, LITERT_BUILTIN)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32"])
@pytest.mark.parametrize("count", [2, 5])
def test_add_n(rng, dtype, count):
    quant = (0.05, 7) if dtype == "int8" else None
    g = Graph()
    terms = [g.input(dtype, [3, 50], quant) for _ in range(count)]
    g.output(g.op("ADD_N", *terms, shape=[3, 50], quant=quant and (0.13, -9)))
    assert_agrees(g, TFLM if quant else LITERT_REF)


@pytest.mark.parametrize(
    ("op", "dtype", "quant"),
    [
        ("DIV", "int32", None),
        ("FLOOR_DIV", "int16", None),
        ("FLOOR_MOD", "int64", None),
        ("DIV", "int8", (0.5, 0)),
    ],
)
def test_division_by_zero_is_an_error(op, dtype, quant):
    g = Graph()
    g.output(g.op(op, g.input(dtype, [2], quant), g.input(dtype, [2], quant)))
    call = TWITE.load(g.build())
    with pytest.raises((RuntimeError, ValueError), match="zero"):
        call([np.array([0, 0], dtype), np.array([1, 0], dtype)])
    assert call([np.array([0, 0], dtype), np.array([1, 2], dtype)])[0].tolist() == [0, 0]


def test_the_lowest_integer_over_minus_one_wraps():
    g = Graph()
    a, b = g.input(np.array([-(2**31)], "int32")), g.input(np.array([-1], "int32"))
    g.output(*(g.op(op, a, b) for op in ("DIV", "FLOOR_DIV", "FLOOR_MOD")))
    assert [result.item() for result in TWITE.run(g)] == [-(2**31), -(2**31), 0]


COMPARISONS = ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"]


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32", "int64"])
@pytest.mark.parametrize("op", COMPARISONS)
def test_comparison(rng, op, dtype):
    g = Graph()
    for a_shape, b_shape in SHAPE_PAIRS:
        quants = [(rng.choice([0.001, 0.1, 0.2]), int(rng.integers(3))) for _ in range(2)]
        if dtype not in ("int8", "uint8"):
            quants = [None, None]
        values = [0, 1, 2, np.nan] if dtype == "float32" else range(6)
        a = g.input(np.array(rng.choice(values, a_shape), dtype), quant=quants[0])
        b = g.constant(np.array(rng.choice(values, b_shape), dtype), quants[1])
        g.output(g.op(op, a, b, dtype="bool"))
    assert_agrees(g, TFLM if dtype == "int8" else LITERT_REF)


@pytest.mark.parametrize("op", ["LOGICAL_AND", "LOGICAL_OR", "EQUAL", "NOT_EQUAL"])
def test_booleans(rng, op):
    g = every_broadcast(rng, op, "bool", False)
    g.output(g.op("LOGICAL_NOT", g.input("bool", [70])))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["bool", "float32", "int8", "uint8", "int16", "int64"])
@pytest.mark.parametrize(
    ("op", "shapes"),
    [
        ("SELECT", ([2, 3], [2, 3], [2, 3])),
        ("SELECT", ([4], [4, 4, 2], [4, 4, 2])),
        ("SELECT", ([], [5], [5])),
        ("SELECT_V2", ([4], [4, 4], [])),
        ("SELECT_V2", ([3, 1, 1], [1], [2, 3, 2, 5])),
        ("SELECT_V2", ([2, 1, 4], [3, 1], [4])),
    ],
)
def test_select(op, shapes, dtype):
    g = Graph()
    condition, chosen, other = map(g.input, ["bool", dtype, dtype], shapes)
    g.output(
        g.op(op, condition, chosen, other, dtype=dtype, shape=np.broadcast_shapes(*shapes[1:]))
    )
    assert_agrees(g, LITERT_REF, calls=3)
