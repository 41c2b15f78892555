"""Activations and other functions of one tensor."""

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

RELUS = ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"]
POSITIVE_ONLY = ["SQRT", "RSQRT", "LOG"]
FLOAT_FUNCTIONS = [
    *RELUS,
    *POSITIVE_ONLY,
    *["LEAKY_RELU", "LOGISTIC", "TANH", "HARD_SWISH", "ELU", "GELU", "NEG", "ABS", "SIGN"],
    *["SQUARE", "FLOOR", "CEIL", "ROUND", "EXP", "SIN", "COS"],
]


def options_for(rng, op):
    if op == "LEAKY_RELU":
        return {"alpha": rng.uniform(-0.5, 1.5)}
    return {"approximate": bool(rng.integers(2))} if op == "GELU" else {}


@pytest.mark.parametrize("op", FLOAT_FUNCTIONS)
def test_float(rng, isa, op):
    g = Graph()
    for size in [1, 3, 8, 16, 31, 64, 100, 1000]:
        data = random_array(rng, "float32", [size], 0.01 if op in POSITIVE_ONLY else -8, 8)
        data[1::3] = np.ceil(data[1::3] * 2) / 2
        g.output(g.op(op, g.input(data), **options_for(rng, op)))
    assert_agrees(g, LITERT_BUILTIN)


EXACT = {
    "EXP": np.exp,
    "LOG": np.log,
    "TANH": np.tanh,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
}


@pytest.mark.parametrize("op", EXACT)
def test_float_is_accurate_over_the_whole_range(rng, isa, op):
    magnitudes = np.concatenate([10 ** rng.uniform(-30, 38, 500), rng.uniform(0, 88.7, 2000)])
    data = np.concatenate([magnitudes, -magnitudes, [0, np.inf, -np.inf, np.nan]]).astype("float32")
    g = Graph()
    g.output(g.op(op, g.input(data)))
    with np.errstate(all="ignore"):
        expected = EXACT[op](data.astype("float64")).astype("float32")
    np.testing.assert_allclose(TWITE.run(g)[0], expected, rtol=1e-6, atol=1e-37)


FIXED_OUTPUTS = {
    "LOGISTIC": {"int8": (1 / 256, -128), "uint8": (1 / 256, 0), "int16": (1 / 32768, 0)},
    "TANH": {"int8": (1 / 128, 0), "uint8": (1 / 128, 128), "int16": (1 / 32768, 0)},
}
IN_TFLM = {
    "int8": "RELU LEAKY_RELU LOGISTIC TANH HARD_SWISH ELU ABS RSQRT",
    "int16": "RELU LEAKY_RELU LOGISTIC TANH ABS RSQRT",
}
IN_LITERT = {
    "int8": "RELU6 RELU_N1_TO_1 RELU_0_TO_1 GELU EXP LOG SQRT",
    "uint8": "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU LOGISTIC TANH HARD_SWISH GELU",
    "int16": "RELU6 GELU EXP LOG SQRT",
}


@pytest.mark.parametrize(
    ("op", "dtype", "oracle"),
    [
        (op, dtype, oracle)
        for oracle, ops in ((TFLM, IN_TFLM), (LITERT_REF, IN_LITERT))
        for dtype in ops
        for op in ops[dtype].split()
    ],
)
def test_every_code(rng, op, dtype, oracle):
    limits = np.iinfo(dtype)
    g = Graph()
    quants = [random_quant(rng, dtype, span=span) for span in (1, 4, 8, 16, 16, 40, 100)]
    if dtype == "int16":
        quants += [(8 / 32767, 0), (16 / 32767, 0)]
    for quant in quants:
        first = quant[1] if op in ("SQRT", "RSQRT") else limits.min
        x = g.input(np.arange(first, limits.max + 1).astype(dtype), quant=quant)
        result = FIXED_OUTPUTS[op][dtype] if op in FIXED_OUTPUTS else random_quant(rng, dtype)
        g.output(g.op(op, x, quant=result, **options_for(rng, op)))
    if oracle is LITERT_REF and op in ("RELU_0_TO_1", "GELU"):
        oracle = LITERT_BUILTIN
    assert_agrees(g, oracle)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("NEG", np.negative),
        ("SQUARE", np.square),
        ("FLOOR", np.floor),
        ("SIN", np.sin),
        ("LOGISTIC", EXACT["LOGISTIC"]),
        ("TANH", np.tanh),
    ],
)
def test_codes_that_have_no_reference(rng, op, function, dtype):
    """For the last two it is the output's scale that the reference does not take."""
    scale = 2.0**-6 if dtype == "int8" else 2.0**-14
    codes = random_array(rng, dtype, [500])
    g = Graph()
    g.output(g.op(op, g.input(codes, quant=(scale, 0)), quant=(3 * scale, 0)))
    error = TWITE.run(g)[0] - function(codes * scale) / (3 * scale)
    assert np.abs(error).max() < 1


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("NEG", "int32"),
        ("NEG", "int64"),
        ("NEG", "float16"),
        ("ABS", "int16"),
        ("ABS", "int32"),
        ("SIGN", "int32"),
        ("SIGN", "float64"),
        ("FLOOR", "float16"),
    ],
)
def test_other_types(op, dtype):
    g = Graph()
    g.output(g.op(op, g.input(dtype, [4, 9])))
    assert_agrees(g, LITERT_BUILTIN)


@pytest.mark.parametrize(("dtype", "part"), [("complex64", "float32"), ("complex128", "float64")])
def test_complex_parts(isa, dtype, part):
    g = Graph()
    z = g.input(dtype, [3, 37])
    g.output(*(g.op(op, z, dtype=part) for op in ("REAL", "IMAG", "COMPLEX_ABS")))
    assert_agrees(g, LITERT_REF)


def test_an_integer_with_no_scale_is_refused():
    g = Graph()
    g.output(g.op("TANH", g.input("int8", [3])))
    assert_refused(g, "it must be a float")
