"""Reductions along axes."""

import itertools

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

REDUCTIONS = [
    ([5], [0]),
    ([3, 131], [-1]),
    ([2, 7, 7, 70], [1, 2]),
    ([1, 25, 5, 64], [2, 1]),
    ([1, 20, 20, 3], [1, 2]),
    ([2, 3, 4, 5], [0, 2]),
    ([2, 3, 4, 5], [1, 3, -1]),
    ([2, 1, 4, 17], [1]),
    ([4, 3, 2], [0, 1, 2]),
    ([300, 33], [0]),
]


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("op", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"])
def test_reduce(rng, isa, op, dtype):
    quantized = dtype in ("int8", "uint8", "int16")
    g = Graph()
    for shape, axes in REDUCTIONS:
        x = g.input(dtype, shape, random_quant(rng, dtype) if quantized else None)
        quant = x.quant
        if quantized and op in ("MEAN", "SUM"):
            quant = random_quant(rng, dtype, span=8 if op == "MEAN" else 200)
        g.output(g.op(op, x, axes, quant=quant, keep_dims=bool(rng.integers(2))))
    assert_agrees(g, TFLM if dtype == "int8" else LITERT_REF)


@pytest.mark.parametrize("op", ["REDUCE_ALL", "REDUCE_ANY"])
def test_reduce_booleans(rng, op):
    g = Graph()
    for shape, axes in REDUCTIONS:
        g.output(g.op(op, g.input(rng.random(shape) < (0.95 if "ALL" in op else 0.05)), axes))
    assert_agrees(g, LITERT_REF)


def test_reducing_nothing(isa):
    g = Graph()
    x = g.input("float32", [2, 0])
    g.output(g.op("SUM", x, [1]), g.op("MEAN", x, [1]), g.op("SUM", x, [0]))
    total, mean, empty = TWITE.run(g)
    assert total.tolist() == [0, 0]
    assert np.isnan(mean).all()
    assert empty.shape == (0,)


def test_a_bad_axis_is_refused():
    g = Graph()
    g.output(g.op("MEAN", g.input("float32", [2, 3]), [2]))
    assert_refused(g, "axis 2 is out of range")


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int32", "int64"])
def test_product(rng, dtype):
    g = Graph()
    for shape, axes in [([3], [0]), ([4, 2, 5], [1]), ([2, 6, 2], [0, 2])]:
        quantized = dtype in ("int8", "int16")
        data = random_array(rng, dtype, shape, *(() if quantized else (-9, 9)))
        x = g.input(data, quant=random_quant(rng, dtype, span=3) if quantized else None)
        quant = random_quant(rng, dtype) if quantized else None
        g.output(g.op("REDUCE_PROD", x, axes, quant=quant))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["bool", "float32", "int8", "uint8", "int32"])
@pytest.mark.parametrize("op", ["ARG_MAX", "ARG_MIN"])
def test_index_of_extreme(rng, isa, op, dtype):
    g = Graph()
    shapes = [[1], [40, 2], [67, 21], [5, 16], [3, 33], [2, 300, 17], [3, 1001], [2, 5, 70]]
    for shape in shapes:
        for axis in range(-1, len(shape) - 1):
            data = random_array(rng, dtype, shape)
            if dtype == "float32":
                data = np.round(data * 4)
            quant = random_quant(rng, dtype) if dtype == "uint8" and axis < 0 else None
            result = str(rng.choice(["int32", "int64"]))
            g.output(g.op(op, g.input(data, quant=quant), [axis], dtype=result, output_type=result))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_indices_in_very_short_rows(rng, target, dtype):
    g = Graph()
    for op, extent in itertools.product(["ARG_MAX", "ARG_MIN"], [2, 3, 4]):
        data = rng.choice([0, 1, 127, 128, 255], [53, extent]).astype(dtype)  # With many ties.
        x = g.input(data, quant=None if dtype == "float32" else (0.5, 3))
        g.output(g.op(op, x, [1], dtype="int32", output_type="int32"))
    assert_agrees(g, LITERT_REF, engine=target())


def test_the_index_in_an_empty_axis_is_refused():
    g = Graph()
    g.output(g.op("ARG_MAX", g.input("float32", [2, 0]), [1], dtype="int32", output_type="int32"))
    assert_refused(g, "is empty")


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32", "int64"])
def test_cumsum(dtype):
    quant = (0.05, 7) if dtype == "int8" else None
    g = Graph()
    x = g.input(dtype, [3, 9, 4], quant)
    for axis, flags in itertools.product([0, 1, -1], range(4)):
        details = {"exclusive": bool(flags & 1), "reverse": bool(flags & 2)}
        g.output(g.op("CUMSUM", x, axis, shape=x.shape, quant=quant and (0.21, -3), **details))
    assert_agrees(g, TFLM if quant else LITERT_BUILTIN)
