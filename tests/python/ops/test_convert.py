"""Quantisation and casts."""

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

CODES = ["int8", "uint8", "int16"]
SIZES = [1, 7, 16, 33, 64, 257, 1000]


@pytest.mark.parametrize("dtype", CODES)
def test_quantize(rng, isa, dtype):
    g = Graph()
    for size in SIZES:
        quant = random_quant(rng, dtype)
        # Ties, and their neighbours.
        ties = ((rng.integers(-300, 300, size) + 0.5) * quant.scale).astype("float32")
        for data in (random_array(rng, "float32", [size], -9, 9), ties, np.nextafter(ties, 0)):
            g.output(g.op("QUANTIZE", g.input(data), dtype=dtype, quant=quant))
    assert_agrees(g, LITERT_REF if dtype == "uint8" else TFLM)


def test_quantize_saturates(isa):
    g = Graph()
    x = g.input(np.array([np.inf, -np.inf, np.nan, 3e38, -1e10, 0.49999997], "float32"))
    g.output(g.op("QUANTIZE", x, dtype="int8", quant=(1.0, 3)))
    assert TWITE.run(g)[0].tolist() == [127, -128, 3, 127, -128, 3]


@pytest.mark.parametrize("dtype", CODES)
def test_dequantize(rng, isa, dtype):
    g = Graph()
    for size in SIZES:
        x = g.input(dtype, [size], random_quant(rng, dtype))
        g.output(g.op("DEQUANTIZE", x, dtype="float32"))
    assert_agrees(g, LITERT_REF, tolerance=0, because="one multiplication is exact")


@pytest.mark.parametrize(
    ("source", "result"),
    [(a, b) for a in ("int8", "uint8") for b in ("int8", "uint8")]
    + [(a, b) for a in ("int8", "int16", "int32") for b in ("int8", "int16", "int32") if a != b]
    + [("int16", "int16")],
)
def test_requantize(rng, isa, source, result):
    def quant(dtype):
        return (2 ** rng.uniform(-9, -7), 0) if dtype == "int32" else random_quant(rng, dtype)

    g = Graph()
    for size in SIZES:
        x = g.input(source, [size], quant(source))
        g.output(g.op("QUANTIZE", x, dtype=result, shape=[size], quant=quant(result)))
    assert_agrees(g, LITERT_REF if source == result == "uint8" else TFLM)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_per_channel(rng, axis):
    shape = [3, 4, 5]
    quant = (2 ** rng.uniform(-7, -4, shape[axis]), rng.integers(-20, 20, shape[axis]), axis)
    g = Graph()
    codes = g.op("QUANTIZE", g.input("float32", shape), dtype="int8", shape=shape, quant=quant)
    g.output(codes, g.op("DEQUANTIZE", codes, dtype="float32"))
    assert_agrees(g, LITERT_REF)


def test_dequantize_int4(rng):
    g = Graph()
    weights = g.constant(random_array(rng, "int4", [3, 5]), (0.25, 0), dtype="int4")
    g.output(g.op("ADD", g.input("float32", [5]), g.op("DEQUANTIZE", weights, dtype="float32")))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("constant", [False, True])
def test_every_float16(isa, constant):
    halves = np.arange(1 << 16, dtype="uint16").view("float16")[:-3]
    g = Graph()
    wide = g.op("DEQUANTIZE", g.constant(halves) if constant else g.input(halves), dtype="float32")
    g.output(wide, g.op("CAST", wide, dtype="float16"))
    there, back = TWITE.run(g)
    np.testing.assert_array_equal(there, halves.astype("float32"))
    np.testing.assert_array_equal(back, halves)


def test_rounding_to_float16(rng):
    values = (rng.uniform(-1, 1, 4000) * 2.0 ** rng.integers(-28, 18, 4000)).astype("float32")
    values[::2] = (values[::2].view("uint32") & 0xFFFFF000).view("float32")
    g = Graph()
    g.output(g.op("CAST", g.input(values), dtype="float16"))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(TWITE.run(g)[0], values.astype("float16"))


CAST_TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
]


@pytest.mark.parametrize("source", CAST_TYPES)
def test_cast(rng, isa, source):
    # C++ leaves a float outside the target's range undefined.
    bounds = (0, 127) if source.startswith(("float", "complex")) else (None, None)
    g = Graph()
    x = g.input(random_array(rng, source, [3, 23], *bounds))
    g.output(*(g.op("CAST", x, dtype=result) for result in CAST_TYPES))
    assert_agrees(g, LITERT_REF)


def test_cast_saturates_floats(isa):
    g = Graph()
    x = g.input(np.array([np.nan, np.inf, -3e30, -2.9], "float32"))
    g.output(g.op("CAST", x, dtype="int32"))
    assert TWITE.run(g)[0].tolist() == [0, 2**31 - 1, -(2**31), -2]


@pytest.mark.parametrize(("low", "high", "bits"), [(-1, 1, 8), (0.1, 1.5, 4), (-1.3, 0.4, 16)])
def test_fake_quant(low, high, bits):
    g = Graph()
    g.output(g.op("FAKE_QUANT", g.input("float32", [4, 50]), min=low, max=high, num_bits=bits))
    assert_agrees(g, LITERT_REF)


def test_a_missing_scale_is_refused():
    g = Graph()
    g.output(g.op("QUANTIZE", g.input("float32", [2]), dtype="int8"))
    assert_refused(g, "has 0 scales")
